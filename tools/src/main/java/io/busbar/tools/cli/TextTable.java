package io.busbar.tools.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A table of text, printed as Markdown with aligned columns. */
public final class TextTable {
  private final List<List<String>> rows = new ArrayList<>();

  public TextTable(List<String> headings) {
    rows.add(headings);
  }

  public void add(List<String> cells) {
    rows.add(cells.stream().map(cell -> printable(cell).replace('|', '/')).toList());
  }

  /** Replaces control characters by spaces, so that text from a log cannot control the terminal. */
  public static String printable(String text) {
    return text.replaceAll("\\p{Cc}", " ");
  }

  public static String number(double value) {
    return String.format(Locale.ROOT, "%.2f", value);
  }

  public static String bytes(long count) {
    if (count < 1024) {
      return count + " B";
    }
    int power = (63 - Long.numberOfLeadingZeros(count)) / 10;
    return String.format(
        Locale.ROOT, "%.1f %ciB", count / Math.pow(1024, power), " KMGTPE".charAt(power));
  }

  public static String time(double seconds) {
    if (seconds < 600) {
      return String.format(Locale.ROOT, "%.1f s", seconds);
    }
    return seconds < 36_000 ? Math.round(seconds / 60) + " min" : Math.round(seconds / 3600) + " h";
  }

  public static String percent(double part, double whole) {
    return String.format(Locale.ROOT, "%.0f%%", whole > 0 ? 100 * part / whole : 0);
  }

  public static String ratio(double value) {
    return number(value) + "x";
  }

  @Override
  public String toString() {
    int[] widths = new int[rows.get(0).size()];
    Arrays.setAll(
        widths, column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0));
    List<List<String>> all = new ArrayList<>(rows);
    all.add(1, Arrays.stream(widths).mapToObj("-"::repeat).toList());
    return all.stream()
        .map(
            row ->
                IntStream.range(0, widths.length)
                    .mapToObj(
                        column ->
                            row.get(column) + " ".repeat(widths[column] - row.get(column).length()))
                    .collect(Collectors.joining(" | ", "| ", " |")))
        .collect(Collectors.joining("\n"));
  }
}
