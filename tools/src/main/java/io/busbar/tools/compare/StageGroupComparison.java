package io.busbar.tools.compare;

import io.busbar.tools.cli.TextTable;
import io.busbar.tools.logs.StageSummary;
import io.busbar.tools.logs.WallClockTime;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares all stages that have one label, such as those of one query. The variants' plans differ,
 * so single stages cannot be matched.
 *
 * @param gain null unless every run has stages with this label
 */
public record StageGroupComparison(String label, Side stock, Side busbar, @Nullable Speedup gain) {
  /** One variant's totals, from the run in which these stages took the median time. */
  public record Side(
      int stages,
      double seconds,
      double shuffleSeconds,
      long rows,
      long rawBytes,
      long storedBytes) {
    static Side of(List<StageSummary> stages) {
      var span = new WallClockTime(0);
      stages.stream().sorted(Comparator.comparingLong(StageSummary::endMillis)).forEach(span::add);
      return new Side(
          stages.size(),
          span.seconds(),
          stages.stream().mapToDouble(StageSummary::shuffleSeconds).sum(),
          stages.stream().mapToLong(StageSummary::writtenRows).sum(),
          stages.stream().mapToLong(StageSummary::rawBytes).sum(),
          stages.stream().mapToLong(StageSummary::writtenBytes).sum());
    }
  }

  static List<StageGroupComparison> all(List<RunSummary> stock, List<RunSummary> busbar) {
    List<Map<String, List<StageSummary>>> stockRuns =
        stock.stream().map(StageGroupComparison::byLabel).toList();
    List<Map<String, List<StageSummary>>> busbarRuns =
        busbar.stream().map(StageGroupComparison::byLabel).toList();
    return Stream.concat(stockRuns.stream(), busbarRuns.stream())
        .flatMap(run -> run.keySet().stream())
        .distinct()
        .map(label -> of(label, sides(stockRuns, label), sides(busbarRuns, label)))
        .toList();
  }

  double longest() {
    return Math.max(stock.seconds, busbar.seconds);
  }

  List<String> row() {
    boolean shuffles = stock.rows + busbar.rows > 0;
    return List.of(
        label,
        both(side -> "" + side.stages),
        both(side -> TextTable.number(side.seconds)),
        gain == null ? "" : gain.toString(),
        shuffles ? both(side -> TextTable.number(side.shuffleSeconds)) : "",
        shuffles ? both(side -> String.format(Locale.ROOT, "%,d", side.rows)) : "",
        stock.rawBytes + busbar.rawBytes > 0 ? both(side -> TextTable.bytes(side.rawBytes)) : "",
        shuffles ? both(side -> TextTable.bytes(side.storedBytes)) : "");
  }

  private String both(Function<Side, String> metric) {
    return metric.apply(stock) + " / " + metric.apply(busbar);
  }

  private static StageGroupComparison of(String label, List<Side> stock, List<Side> busbar) {
    boolean inEveryRun =
        Stream.concat(stock.stream(), busbar.stream()).allMatch(side -> side.stages > 0);
    return new StageGroupComparison(
        label,
        median(stock),
        median(busbar),
        inEveryRun ? Speedup.of(times(stock), times(busbar)) : null);
  }

  private static Map<String, List<StageSummary>> byLabel(RunSummary run) {
    return run.stages().stream()
        .collect(
            Collectors.groupingBy(StageSummary::label, LinkedHashMap::new, Collectors.toList()));
  }

  private static List<Side> sides(List<Map<String, List<StageSummary>>> runs, String label) {
    return runs.stream().map(run -> Side.of(run.getOrDefault(label, List.of()))).toList();
  }

  private static double[] times(List<Side> runs) {
    return runs.stream().mapToDouble(Side::seconds).toArray();
  }

  private static Side median(List<Side> runs) {
    List<Side> present =
        runs.stream()
            .filter(side -> side.stages > 0)
            .sorted(Comparator.comparingDouble(Side::seconds))
            .toList();
    return present.isEmpty() ? runs.get(0) : present.get(present.size() / 2);
  }
}
