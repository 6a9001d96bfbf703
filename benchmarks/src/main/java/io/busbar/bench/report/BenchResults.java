package io.busbar.bench.report;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a benchmark has printed: Markdown tables, and the lines between them. Its fields are those
 * of {@code bench --json}.
 */
public record BenchResults(String benchmark, List<Section> tables, List<String> notes) {
  /** A table, with the line that came before it. */
  public record Section(String title, List<String> headings, List<List<Cell>> rows) {}

  /**
   * A cell, and the numbers in it.
   *
   * @param value a median, a ratio or a plain number
   * @param min with {@code max}, the range of the runs behind a median
   */
  public record Cell(
      String text, @Nullable Double value, @Nullable Double min, @Nullable Double max) {
    private static final Pattern NUMBERS =
        Pattern.compile("(\\d+\\.?\\d*)(?:x| \\((\\d+\\.?\\d*)-(\\d+\\.?\\d*)\\))?");

    static Cell of(String text) {
      Matcher numbers = NUMBERS.matcher(text.replace(",", ""));
      if (!numbers.matches()) {
        return new Cell(text, null, null, null);
      }
      boolean ranged = numbers.group(2) != null;
      return new Cell(
          text,
          Double.valueOf(numbers.group(1)),
          ranged ? Double.valueOf(numbers.group(2)) : null,
          ranged ? Double.valueOf(numbers.group(3)) : null);
    }
  }

  public static BenchResults parse(String benchmark, String printed) {
    List<Section> tables = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (String paragraph : printed.split("\\n\\s*\\n", -1)) {
      paragraph
          .lines()
          .filter(line -> !line.startsWith("|") && !line.isBlank())
          .forEach(notes::add);
      List<List<String>> lines =
          paragraph
              .lines()
              .filter(line -> line.startsWith("|"))
              .map(BenchResults::cellsOf)
              .toList();
      if (lines.size() > 2) {
        boolean titled = !notes.isEmpty() && !notes.get(notes.size() - 1).endsWith(".");
        tables.add(
            new Section(
                titled ? notes.remove(notes.size() - 1) : "",
                lines.get(0),
                lines.stream().skip(2).map(row -> row.stream().map(Cell::of).toList()).toList()));
      }
    }
    return new BenchResults(benchmark, tables, notes);
  }

  private static List<String> cellsOf(String line) {
    String[] parts = line.split("\\|", -1);
    return Arrays.stream(parts, 1, parts.length - 1).map(String::strip).toList();
  }
}
