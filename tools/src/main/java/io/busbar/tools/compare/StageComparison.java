package io.busbar.tools.compare;

import io.busbar.tools.cli.TextTable;
import io.busbar.tools.logs.BusyTime;
import io.busbar.tools.logs.StageSummary;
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
 * The stages that have one label, in both variants. Their plans differ, so single stages have no
 * counterparts.
 *
 * @param gain null unless every run has such stages
 */
public record StageComparison(String label, Side stock, Side busbar, @Nullable Speedup gain) {
  /** The stages of the run in which they took the median time. */
  public record Side(
      int stages,
      double seconds,
      double shuffleSeconds,
      long rows,
      long rawBytes,
      long storedBytes) {
    static Side of(List<StageSummary> stages) {
      var span = new BusyTime(0);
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

  static List<StageComparison> all(List<RunSummary> stock, List<RunSummary> busbar) {
    List<Map<String, List<StageSummary>>> before =
        stock.stream().map(StageComparison::byLabel).toList();
    List<Map<String, List<StageSummary>>> after =
        busbar.stream().map(StageComparison::byLabel).toList();
    return Stream.concat(before.stream(), after.stream())
        .flatMap(run -> run.keySet().stream())
        .distinct()
        .map(label -> of(label, sides(before, label), sides(after, label)))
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

  private String both(Function<Side, String> figure) {
    return figure.apply(stock) + " / " + figure.apply(busbar);
  }

  private static StageComparison of(String label, List<Side> stock, List<Side> busbar) {
    boolean always =
        Stream.concat(stock.stream(), busbar.stream()).allMatch(side -> side.stages > 0);
    return new StageComparison(
        label,
        median(stock),
        median(busbar),
        always ? Speedup.of(times(stock), times(busbar)) : null);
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
