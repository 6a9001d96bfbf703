package io.busbar.bench.report;

import static java.util.Objects.requireNonNull;

import com.google.common.html.HtmlEscapers;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.tools.cli.TextTable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Draws a table as horizontal bars, in SVG. */
final class Plot {
  private static final int WIDTH = 720;
  private static final int BARS_AT = 250;
  private static final int BAR_SPAN = 370;
  private static final int LINE = 20;
  private static final String BUSBAR = "#d9730d";
  private static final String OTHER = "#9aa5b1";

  private final StringBuilder shapes = new StringBuilder();
  private int y = LINE / 2;

  private Plot() {}

  /**
   * Draws each row's medians and ranges, each row to its own scale. Returns nothing if no cell has
   * a range.
   */
  static Optional<String> ofMedians(ResultTable table) {
    var plot = new Plot();
    for (List<Cell> row : table.rows()) {
      double top =
          row.stream().map(Cell::max).filter(Objects::nonNull).max(Double::compare).orElse(0.0);
      if (top == 0) {
        continue;
      }
      plot.heading(
          row.stream()
              .takeWhile(cell -> cell.max() == null)
              .map(Cell::text)
              .collect(Collectors.joining("  ")));
      for (int column = 0; column < row.size(); column++) {
        Cell cell = row.get(column);
        if (cell.value() != null && cell.min() != null && cell.max() != null) {
          String name = table.headings().get(column);
          plot.line(
              at(cell.min() / top), plot.y + LINE / 2, at(cell.max() / top), plot.y + LINE / 2);
          plot.bar(
              name,
              cell.value() / top,
              cell.max() / top,
              cell.text().split(" ", 2)[0],
              name.toLowerCase(Locale.ROOT).contains("busbar"));
        }
      }
    }
    return plot.shapes.isEmpty() ? Optional.empty() : Optional.of(plot.svg());
  }

  /**
   * Draws Busbar's speed-up on each job, from the first table with a column "vs stock" and the
   * first with "vs MLlib". Returns nothing if there is neither.
   */
  static Optional<String> speedups(List<ResultTable> tables) {
    Map<String, Map<String, Double>> gains = new LinkedHashMap<>();
    for (ResultTable table : tables) {
      for (String baseline : List.of("stock", "MLlib")) {
        int column = table.headings().indexOf("vs " + baseline);
        if (column >= 0 && !gains.containsKey(baseline)) {
          Map<String, Double> jobs = new LinkedHashMap<>();
          table
              .rows()
              .forEach(row -> jobs.put(row.get(0).text(), requireNonNull(row.get(column).value())));
          gains.put(baseline, jobs);
        }
      }
    }
    double top =
        gains.values().stream().flatMap(jobs -> jobs.values().stream()).reduce(1.0, Math::max);
    var plot = new Plot();
    gains.forEach(
        (baseline, jobs) -> {
          plot.heading(
              "Times as fast as "
                  + (baseline.equals("stock") ? "stock Spark's shuffle" : baseline)
                  + ", whole job");
          int first = plot.y;
          jobs.forEach(
              (job, gain) ->
                  plot.bar(job, gain / top, Math.max(1, gain) / top, TextTable.ratio(gain), true));
          plot.line(at(1 / top), first, at(1 / top), plot.y);
        });
    return gains.isEmpty() ? Optional.empty() : Optional.of(plot.svg());
  }

  static String escaped(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }

  private void heading(String text) {
    y += LINE / 2;
    text(10, "font-weight=\"bold\"", text);
    y += LINE + 2;
  }

  private void bar(String name, double share, double labelShare, String label, boolean isBusbar) {
    shapes.append(
        "<rect x=\""
            + BARS_AT
            + "\" y=\""
            + (y + 3)
            + "\" width=\""
            + (at(share) - BARS_AT)
            + "\" height=\""
            + (LINE - 6)
            + "\" fill=\""
            + (isBusbar ? BUSBAR : OTHER)
            + "\" opacity=\".8\"/>\n");
    text(BARS_AT - 8, "text-anchor=\"end\"", name);
    text(at(labelShare) + 6, "", label);
    y += LINE;
  }

  private void line(int x1, int y1, int x2, int y2) {
    shapes.append("<path d=\"M" + x1 + " " + y1 + "L" + x2 + " " + y2 + "\" stroke=\"#222\"/>\n");
  }

  private void text(int x, String attributes, String text) {
    shapes.append(
        "<text x=\""
            + x
            + "\" y=\""
            + (y + 14)
            + "\" "
            + attributes
            + ">"
            + escaped(text)
            + "</text>\n");
  }

  private static int at(double share) {
    return BARS_AT + (int) Math.round(share * BAR_SPAN);
  }

  private String svg() {
    return "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\""
        + WIDTH
        + "\" height=\""
        + (y + LINE / 2)
        + "\" font-family=\"sans-serif\" font-size=\"13\">\n"
        + "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
        + shapes
        + "</svg>\n";
  }
}
