package io.busbar.bench.report;

import io.busbar.tools.cli.Json;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;

/**
 * Carries results from a benchmark's job to the command that started it. Each is a line on the
 * job's standard output: "table" or "note", a tab, and JSON in UTF-8.
 */
public final class JobResults {
  private static final String TABLE = "table\t";
  private static final String NOTE = "note\t";

  private JobResults() {}

  public static void send(ResultTable table) {
    print(TABLE + Json.line(table));
  }

  public static void sendNote(String note) {
    print(NOTE + Json.line(note));
  }

  /** Passes on the table or note in a line of a job's output. Returns false if it has neither. */
  public static boolean receive(
      String line, Consumer<ResultTable> onTable, Consumer<String> onNote) {
    if (line.startsWith(TABLE)) {
      onTable.accept(Json.read(line.substring(TABLE.length()), ResultTable.class));
    } else if (line.startsWith(NOTE)) {
      onNote.accept(Json.read(line.substring(NOTE.length()), String.class));
    } else {
      return false;
    }
    return true;
  }

  /** Writes bytes, since the locale's encoding may lack the "µ" of a heading. */
  private static void print(String line) {
    System.out.writeBytes((line + "\n").getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }
}
