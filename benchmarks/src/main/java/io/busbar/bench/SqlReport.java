package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.SqlBenchCommand.Variant;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** The SQL benchmark's times and shuffled bytes, for each query and for groups of them. */
final class SqlReport {

  /** Shuffled bytes are counted as they were stored, and as rows before any compression. */
  record Run(double seconds, long storedBytes, long rowBytes) {}

  /** By variant, query and round. */
  private final Map<Variant, Map<String, List<Run>>> runs = new EnumMap<>(Variant.class);

  private final List<String> joinHeavy;

  SqlReport(List<String> joinHeavy) {
    this.joinHeavy = joinHeavy;
  }

  void add(String query, Variant variant, Run run) {
    runs.computeIfAbsent(variant, none -> new LinkedHashMap<>())
        .computeIfAbsent(query, none -> new ArrayList<>())
        .add(run);
  }

  ResultTable table() {
    List<Variant> others =
        runs.keySet().stream().filter(variant -> variant != Variant.BUSBAR).toList();
    List<String> headings = new ArrayList<>(List.of("query"));
    runs.keySet().forEach(variant -> headings.add(name(variant) + ", s"));
    others.forEach(variant -> headings.add("vs " + name(variant)));
    headings.addAll(List.of("shuffled, of stock's", "the same, uncompressed"));
    List<String> queries = List.copyOf(requireNonNull(runs.get(Variant.BUSBAR)).keySet());
    Map<String, List<String>> groups = new LinkedHashMap<>();
    queries.forEach(query -> groups.put(query, List.of(query)));
    if (!joinHeavy.isEmpty() && queries.containsAll(joinHeavy)) {
      groups.put("join-heavy", joinHeavy);
    }
    groups.put("all", queries);
    var table = new ResultTable("", headings);
    groups.forEach(
        (groupName, group) -> {
          List<Cell> row = new ArrayList<>(List.of(label(groupName)));
          runs.keySet().forEach(variant -> row.add(total(variant, group, Run::seconds).toCell()));
          others.forEach(
              variant -> row.add(ratio(quotient(variant, Variant.BUSBAR, group, Run::seconds))));
          row.add(shareOfStock(group, Run::storedBytes));
          row.add(shareOfStock(group, Run::rowBytes));
          table.add(row);
        });
    return table;
  }

  private Cell shareOfStock(List<String> queries, ToDoubleFunction<Run> bytes) {
    return number("%.0f%%", 100 * quotient(Variant.BUSBAR, Variant.STOCK, queries, bytes));
  }

  private double quotient(
      Variant one, Variant other, List<String> queries, ToDoubleFunction<Run> metric) {
    return total(one, queries, metric).median() / total(other, queries, metric).median();
  }

  /** Returns the sum of a metric over some queries, with one sample for each round. */
  private Samples total(Variant variant, List<String> queries, ToDoubleFunction<Run> metric) {
    List<List<Run>> byQuery = queries.stream().map(requireNonNull(runs.get(variant))::get).toList();
    var totals = new Samples();
    IntStream.range(0, byQuery.get(0).size())
        .forEach(
            round ->
                totals.add(
                    byQuery.stream().map(rounds -> rounds.get(round)).mapToDouble(metric).sum()));
    return totals;
  }

  private static String name(Variant variant) {
    return variant.name().toLowerCase(Locale.ROOT);
  }
}
