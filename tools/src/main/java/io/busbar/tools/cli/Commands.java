package io.busbar.tools.cli;

import picocli.CommandLine;

/** Sets up picocli in the same way for every command, with the same exit statuses for failures. */
public final class Commands {
  private static final int FAILED = 1;
  private static final int WRONG_ARGUMENTS = 2;

  private Commands() {}

  public static CommandLine of(Object main) {
    return new CommandLine(main)
        .setCommandName(System.getProperty("busbar.command", "bin/busbar"))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExecutionExceptionHandler((failure, command, parsed) -> reportFailure(failure));
  }

  /** Prints the message without a stack trace, and returns the exit status for it. */
  public static int reportFailure(Exception failure) {
    System.err.println(
        "busbar: " + (failure.getMessage() != null ? failure.getMessage() : failure));
    return failure instanceof IllegalArgumentException ? WRONG_ARGUMENTS : FAILED;
  }
}
