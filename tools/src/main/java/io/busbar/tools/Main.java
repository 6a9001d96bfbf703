package io.busbar.tools;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.advise.AdviseCommand;
import io.busbar.tools.cli.Commands;
import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.compare.CompareCommand;
import io.busbar.tools.demo.DemoCommand;
import io.busbar.tools.doctor.DoctorCommand;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The Java half of {@code bin/busbar}. It runs without Spark, and starts Spark for its jobs. */
@Command(
    name = "bin/busbar",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    version = "Busbar ${sys:busbar.version}",
    subcommands = {
      DemoCommand.class,
      DoctorCommand.class,
      CompareCommand.class,
      AdviseCommand.class
    })
public final class Main extends GlobalOptions {

  Main() {}

  public static void main(String[] args) throws IOException {
    if (args.length > 0 && args[0].equals("submit-arguments")) {
      // Past picocli, which would take the user's options for its own.
      Installation.fromLauncher()
          .withBusbar(List.of(args).subList(1, args.length))
          .forEach(word -> System.out.print(word + '\0'));
      System.out.flush();
      return;
    }
    boolean takesUsersArguments = args.length > 0 && List.of("doctor", "compare").contains(args[0]);
    CommandLine commands = Commands.of(new Main()).setExpandAtFiles(!takesUsersArguments);
    requireNonNull(commands.getSubcommands().get("doctor"))
        .setUnmatchedOptionsArePositionalParams(true);
    System.exit(commands.execute(args));
  }
}
