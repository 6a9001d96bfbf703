package io.busbar.bench.report;

import static io.busbar.bench.report.Plot.escaped;

import io.busbar.bench.report.ResultTable.Cell;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The benchmarks' results as one page that needs no other file. */
public final class HtmlReport {
  private static final String HEAD =
      """
      <!DOCTYPE html>
      <html lang="en"><meta charset="utf-8"><title>Busbar's benchmarks</title>
      <style>
      body { font: 15px sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
      table { border-collapse: collapse; margin: 1em 0 }
      td, th { border: 1px solid #ccc; padding: .25em .6em; text-align: left }
      </style>
      <h1>Busbar's benchmarks</h1>
      <p>A figure is a median. Its range is in brackets, and a line in the plots.</p>
      """;

  private HtmlReport() {}

  public static String of(BenchRun run) {
    StringBuilder page =
        new StringBuilder(HEAD).append(element("p", run.machine() + ", commit " + run.commit()));
    Plot.speedups(run.tables()).ifPresent(page::append);
    for (BenchResults results : run.benchmarks()) {
      page.append(element("h2", results.benchmark())).append(element("pre", results.command()));
      for (ResultTable table : results.tables()) {
        page.append(element("h3", table.title()))
            .append("<table>")
            .append(row("th", table.headings().stream()));
        table.rows().forEach(cells -> page.append(row("td", cells.stream().map(Cell::text))));
        page.append("</table>\n");
        Plot.ofMedians(table).ifPresent(page::append);
      }
      results.notes().forEach(note -> page.append(element("p", note)));
    }
    return page.append("</html>\n").toString();
  }

  private static String row(String tag, Stream<String> cells) {
    return cells.map(cell -> element(tag, cell)).collect(Collectors.joining("", "<tr>", "</tr>\n"));
  }

  private static String element(String tag, String text) {
    return "<" + tag + ">" + escaped(text) + "</" + tag + ">";
  }
}
