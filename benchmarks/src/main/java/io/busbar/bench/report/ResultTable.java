package io.busbar.bench.report;

import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One table of a benchmark's results, from which the text, the JSON and the HTML are all made. Its
 * fields are those of a table in {@code bench --json}.
 *
 * @param title may be empty
 */
public record ResultTable(String title, List<String> headings, List<List<Cell>> rows) {
  /**
   * A cell's text, and the unrounded numbers that it shows.
   *
   * @param value a median, a ratio or a plain number; null for a label, or a number that is not
   *     finite
   * @param min with {@code max}, the range of the runs behind a median; otherwise null
   */
  public record Cell(
      String text, @Nullable Double value, @Nullable Double min, @Nullable Double max) {
    public static final Cell EMPTY = label("");

    public Cell {
      // JSON has no NaN or infinity.
      value = finiteOrNull(value);
      min = finiteOrNull(min);
      max = finiteOrNull(max);
    }

    public static Cell label(String text) {
      return new Cell(text, null, null, null);
    }

    /** Returns a cell that shows a value in a format such as {@code "%.2f"}. */
    public static Cell number(String format, double value) {
      return new Cell(String.format(Locale.ROOT, format, value), value, null, null);
    }

    public static Cell ratio(double value) {
      return new Cell(TextTable.ratio(value), value, null, null);
    }

    private static @Nullable Double finiteOrNull(@Nullable Double number) {
      return number != null && Double.isFinite(number) ? number : null;
    }
  }

  /** Makes a table without rows. */
  public ResultTable(String title, List<String> headings) {
    this(title, headings, new ArrayList<>());
  }

  public void add(List<Cell> row) {
    if (row.size() != headings.size()) {
      throw new IllegalArgumentException(
          "A row has " + row.size() + " cells for the columns " + headings);
    }
    rows.add(row);
  }

  /** Returns the title, and the table with aligned columns. */
  public String toText() {
    var text = new TextTable(headings);
    rows.forEach(row -> text.add(row.stream().map(Cell::text).toList()));
    return (title.isEmpty() ? "" : title + "\n\n") + text;
  }
}
