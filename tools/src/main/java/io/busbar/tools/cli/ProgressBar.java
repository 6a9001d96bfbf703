package io.busbar.tools.cli;

import java.util.Locale;

/** A progress bar on standard error: redrawn in place on a terminal, else a line for each step. */
public final class ProgressBar implements AutoCloseable {
  private static final String PREFIX = "progress\t";
  private static final int WIDTH = 24;
  private static final long LINE_NANOS = 5_000_000_000L;

  @SuppressWarnings("SystemConsoleNull") // Console.isTerminal needs Java 22.
  private final boolean terminal = System.console() != null;

  private long shownNanos;

  /**
   * Reports a step from inside a Spark job to the command that started it. {@code done} is from 0
   * to 1.
   */
  public static void report(double done, String step) {
    System.out.println(PREFIX + done + "\t" + step);
  }

  /** Shows a line that a job printed with {@link #report}. Returns false for any other line. */
  public boolean showIfProgress(String line) {
    if (line.startsWith(PREFIX)) {
      String[] fields = line.split("\t", 3);
      show(Double.parseDouble(fields[1]), fields[2]);
    }
    return line.startsWith(PREFIX);
  }

  /** Shows progress within a step. Without a terminal, it prints at most one line in 5 seconds. */
  public void update(double done, String step) {
    if (terminal || System.nanoTime() - shownNanos > LINE_NANOS) {
      show(done, step);
    }
  }

  public void show(double done, String step) {
    shownNanos = System.nanoTime();
    int filled = (int) Math.round(done * WIDTH);
    clear();
    System.err.printf(
        Locale.ROOT,
        "[%s%s] %3.0f%% %s%s",
        "#".repeat(filled),
        "-".repeat(WIDTH - filled),
        100 * done,
        TextTable.printable(step),
        terminal ? "" : "\n");
  }

  public void clear() {
    if (terminal) {
      System.err.print("\r\033[K");
    }
  }

  @Override
  public void close() {
    clear();
  }
}
