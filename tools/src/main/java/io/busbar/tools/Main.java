package io.busbar.tools;

import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The Java half of {@code bin/busbar}. It runs without Spark, and starts Spark for its jobs. */
@Command(
    name = "bin/busbar",
    subcommands = {DemoCommand.class, Main.Bench.class})
public final class Main {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Command(
      name = "bench",
      description = "Measures Busbar.",
      subcommands = {
        ShuffleBenchCommand.class,
        AllReduceBenchCommand.class,
        TransportBenchCommand.class,
        CollectivesBenchCommand.class,
        GpuBenchCommand.class,
        MlBenchCommand.class
      })
  static final class Bench {}

  private Main() {}

  public static void main(String[] args) throws IOException {
    if (args.length > 0 && args[0].equals("submit-arguments")) {
      // Past picocli, which would take the user's options and @files for its own.
      Installation.fromLauncher()
          .withBusbar(List.of(args).subList(1, args.length))
          .forEach(word -> System.out.print(word + '\0'));
      System.out.flush();
      return;
    }
    System.exit(
        new CommandLine(new Main())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  System.err.println(
                      "busbar: " + (failure.getMessage() != null ? failure.getMessage() : failure));
                  return 1;
                })
            .execute(args));
  }
}
