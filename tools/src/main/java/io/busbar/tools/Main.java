package io.busbar.tools;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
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
      BenchCommand.class
    })
public final class Main {
  private static final int FAILED = 1;
  private static final int WRONG_ARGUMENTS = 2;

  @Option(names = "--json", scope = ScopeType.INHERIT, description = "Print the result as JSON.")
  boolean json;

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
    var commands =
        new CommandLine(new Main())
            .setCommandName(System.getProperty("busbar.command", "bin/busbar"))
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExpandAtFiles(!takesUsersArguments)
            .setExecutionStrategy(Main::execute)
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  System.err.println(
                      "busbar: " + (failure.getMessage() != null ? failure.getMessage() : failure));
                  return failure instanceof IllegalArgumentException ? WRONG_ARGUMENTS : FAILED;
                });
    requireNonNull(commands.getSubcommands().get("doctor"))
        .setUnmatchedOptionsArePositionalParams(true);
    System.exit(commands.execute(args));
  }

  private static int execute(CommandLine.ParseResult parsed) {
    Integer helped = CommandLine.executeHelpRequest(parsed);
    if (helped != null) {
      return helped;
    }
    if (!parsed.hasSubcommand()
        || !(parsed.subcommand().commandSpec().userObject() instanceof BenchCommand bench)) {
      return new CommandLine.RunLast().execute(parsed);
    }
    try {
      return bench.run(parsed.subcommand());
    } catch (Exception e) {
      throw new CommandLine.ExecutionException(
          parsed.commandSpec().commandLine(), "bench failed", e);
    }
  }
}
