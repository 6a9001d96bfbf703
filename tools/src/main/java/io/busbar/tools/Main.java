package io.busbar.tools;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.advise.AdviseCommand;
import io.busbar.tools.cli.Commands;
import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.compare.CompareCommand;
import io.busbar.tools.demo.DemoCommand;
import io.busbar.tools.doctor.DoctorCommand;
import io.busbar.tools.launch.Installation;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/**
 * The entry point of the launcher's {@code demo}, {@code doctor}, {@code compare} and {@code
 * advise}. It runs without Spark's jars, and starts Spark as a child process where it needs it.
 */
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

  public static void main(String[] args) {
    if (args.length > 0 && args[0].equals("submit-arguments")) {
      // This bypasses picocli, which would take spark-submit's options for its own.
      System.exit(printSubmitArguments(List.of(args).subList(1, args.length)));
    }
    boolean takesUsersArguments = args.length > 0 && List.of("doctor", "compare").contains(args[0]);
    CommandLine commands = Commands.of(new Main()).setExpandAtFiles(!takesUsersArguments);
    requireNonNull(commands.getSubcommands().get("doctor"))
        .setUnmatchedOptionsArePositionalParams(true);
    System.exit(commands.execute(args));
  }

  /**
   * Prints the arguments for {@code busbar submit} to pass to spark-submit, each ended by a NUL.
   */
  private static int printSubmitArguments(List<String> arguments) {
    try {
      Installation.fromLauncher()
          .withBusbar(arguments)
          .forEach(word -> System.out.print(word + '\0'));
      System.out.flush();
      return 0;
    } catch (IOException | IllegalArgumentException e) {
      return Commands.reportFailure(e);
    }
  }
}
