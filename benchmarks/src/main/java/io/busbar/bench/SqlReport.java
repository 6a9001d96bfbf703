package io.busbar.bench;

import static io.busbar.bench.SqlVariant.BUSBAR;
import static io.busbar.bench.SqlVariant.STOCK;
import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** The times and shuffled bytes of the SQL and ETL benchmarks, for each query and for groups. */
final class SqlReport {
  /** Shuffled bytes are counted as they were stored, and as rows before any compression. */
  record Run(double seconds, boolean isFinished, long storedBytes, long rowBytes) {}

  /** Gives a row's value of a metric on a variant. */
  private interface Summary extends BiFunction<SqlVariant, ToDoubleFunction<Run>, Cell> {}

  /** By variant, query and round. */
  private final Map<SqlVariant, Map<String, List<Run>>> runs = new EnumMap<>(SqlVariant.class);

  void add(String query, SqlVariant variant, Run run) {
    runs.computeIfAbsent(variant, none -> new LinkedHashMap<>())
        .computeIfAbsent(query, none -> new ArrayList<>())
        .add(run);
  }

  /** Returns a table with a row for each of the queries. The heading is that of their names. */
  ResultTable table(String heading, List<String> queries) {
    List<String> headings = new ArrayList<>(List.of(heading));
    runs.keySet().forEach(variant -> headings.add(variant + ", s"));
    baselines().forEach(variant -> headings.add("vs " + variant));
    if (runs.containsKey(STOCK)) {
      headings.addAll(List.of("shuffled, of stock's", "the same, uncompressed"));
    }
    var table = new ResultTable("", headings);
    queries.forEach(query -> table.add(totalRow(query, List.of(query))));
    return table;
  }

  /** Returns a row that adds up some queries in each round. */
  List<Cell> totalRow(String name, List<String> queries) {
    return row(name, queries, (variant, metric) -> total(variant, queries, metric).toCell());
  }

  /** Returns a row of the geometric means of some queries' medians, and so of their ratios. */
  List<Cell> geometricMeanRow(String name, List<String> queries) {
    return row(
        name,
        queries,
        (variant, metric) ->
            number(
                "%.2f",
                Math.exp(
                    queries.stream()
                        .map(query -> total(variant, List.of(query), metric))
                        .mapToDouble(samples -> Math.log(samples.median()))
                        .average()
                        .orElseThrow())));
  }

  private List<Cell> row(String name, List<String> queries, Summary summary) {
    List<Cell> row = new ArrayList<>(List.of(label(name)));
    runs.keySet()
        .forEach(
            variant -> row.add(marked(summary.apply(variant, Run::seconds), variant, queries)));
    baselines()
        .forEach(
            variant ->
                row.add(
                    marked(
                        ratio(quotient(summary, variant, BUSBAR, Run::seconds)),
                        variant,
                        queries)));
    if (runs.containsKey(STOCK)) {
      row.add(shareOfStock(summary, Run::storedBytes));
      row.add(shareOfStock(summary, Run::rowBytes));
    }
    return row;
  }

  /** A figure that rests on a run that was given up is only a lower bound. */
  private Cell marked(Cell cell, SqlVariant variant, List<String> queries) {
    return queries.stream()
            .map(requireNonNull(runs.get(variant))::get)
            .flatMap(List::stream)
            .allMatch(Run::isFinished)
        ? cell
        : label("over " + cell.text());
  }

  private List<SqlVariant> baselines() {
    return runs.keySet().stream().filter(variant -> variant != BUSBAR).toList();
  }

  /** The cell is empty if neither variant shuffles. */
  private static Cell shareOfStock(Summary summary, ToDoubleFunction<Run> bytes) {
    double share = quotient(summary, BUSBAR, STOCK, bytes);
    return Double.isNaN(share) ? Cell.EMPTY : number("%.0f%%", 100 * share);
  }

  private static double quotient(
      Summary summary, SqlVariant one, SqlVariant other, ToDoubleFunction<Run> metric) {
    return requireNonNull(summary.apply(one, metric).value())
        / requireNonNull(summary.apply(other, metric).value());
  }

  /** Returns the sum of a metric over some queries, with one sample for each round. */
  private Samples total(SqlVariant variant, List<String> queries, ToDoubleFunction<Run> metric) {
    List<List<Run>> byQuery = queries.stream().map(requireNonNull(runs.get(variant))::get).toList();
    var totals = new Samples();
    IntStream.range(0, byQuery.get(0).size())
        .forEach(
            round ->
                totals.add(
                    byQuery.stream().map(rounds -> rounds.get(round)).mapToDouble(metric).sum()));
    return totals;
  }
}
