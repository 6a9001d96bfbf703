package io.busbar.bench;

import io.busbar.tools.cli.Commands;
import io.busbar.tools.cli.GlobalOptions;
import java.io.IOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code busbar bench}. Its first argument is "bench". */
@Command(
    name = "bin/busbar",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    version = "Busbar ${sys:busbar.version}",
    subcommands = BenchCommand.class)
public final class BenchMain extends GlobalOptions {

  BenchMain() {}

  public static void main(String[] args) {
    System.exit(
        Commands.of(new BenchMain()).setExecutionStrategy(BenchMain::execute).execute(args));
  }

  private static int execute(CommandLine.ParseResult parsed) {
    Integer helped = CommandLine.executeHelpRequest(parsed);
    if (helped != null) {
      return helped;
    }
    try {
      return ((BenchCommand) parsed.subcommand().commandSpec().userObject())
          .run(parsed.subcommand());
    } catch (IOException | InterruptedException | RuntimeException e) {
      throw new CommandLine.ExecutionException(
          parsed.commandSpec().commandLine(), "bench failed", e);
    }
  }
}
