package io.busbar.tools.launch;

import io.busbar.tools.cli.TextTable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Finds why a process failed, from the last MiB of its log and its output. The output matters
 * because a Python job prints its traceback there.
 */
public final class FailureCause {
  private static final int TAIL_BYTES = 1 << 20;
  private static final int MAX_LENGTH = 500;
  private static final int LAST_LINES = 3;

  private FailureCause() {}

  /**
   * Returns the last error in the first file that has one. If none has, returns the last lines of
   * each file that are not Spark's logging.
   */
  public static String find(Path... files) throws IOException {
    List<String> last = new ArrayList<>();
    for (Path file : files) {
      List<String> lines = tail(file);
      List<String> errors = errorsIn(lines);
      if (!errors.isEmpty()) {
        return text(errors);
      }
      List<String> printed =
          lines.stream()
              .filter(
                  line ->
                      !line.isBlank()
                          && !line.matches("\\s.*|Using .*|WARNING: .*|.{0,30}\\b(INFO|WARN)\\b.*"))
              .toList();
      last.addAll(printed.subList(Math.max(0, printed.size() - LAST_LINES), printed.size()));
    }
    return text(last);
  }

  /** Returns the last error, and its root cause if it shows one. */
  private static List<String> errorsIn(List<String> lines) {
    List<String> errors = new ArrayList<>();
    boolean inTraceback = false;
    for (String line : lines) {
      if (line.startsWith("Traceback (most recent call last)")) {
        inTraceback = true;
      } else if (line.matches("Exception in thread .*|Error: .*|\\w+Error: .*")
          || (inTraceback && line.matches("\\S.*"))) {
        errors = new ArrayList<>(List.of(line));
        inTraceback = false;
      } else if (!errors.isEmpty() && line.matches("(Caused by)?: .*")) {
        errors = new ArrayList<>(List.of(errors.get(0), line.replaceFirst("^: ", "")));
      }
    }
    return errors;
  }

  private static List<String> tail(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      in.skipNBytes(Math.max(0, Files.size(file) - TAIL_BYTES));
      return new String(in.readNBytes(TAIL_BYTES), StandardCharsets.UTF_8).lines().toList();
    }
  }

  private static String text(List<String> lines) {
    return lines.stream()
        .map(
            line ->
                TextTable.printable(line.substring(0, Math.min(MAX_LENGTH, line.length()))) + "\n")
        .collect(Collectors.joining());
  }
}
