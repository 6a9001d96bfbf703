package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.jobs.FromDiskWorkload;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Collects the shuffle benchmark's times, and makes the table with Busbar's speed-ups. */
final class ShuffleReport {
  private record Ratio(String variant, String baseline, String heading) {}

  private static final List<Ratio> RATIOS =
      List.of(
          new Ratio("busbar", "stock", "vs stock"),
          new Ratio("busbar", "tuned", "vs tuned"),
          new Ratio("netty", "stock", "netty vs stock"),
          new Ratio("netty", "tuned", "netty vs tuned"));

  private final List<String> synthetic;
  private final Map<String, Map<String, Samples>> seconds = new LinkedHashMap<>();

  ShuffleReport(List<String> synthetic) {
    this.synthetic = synthetic;
  }

  boolean isSynthetic(String job) {
    return synthetic.contains(job);
  }

  void add(String job, String variant, double time) {
    seconds
        .computeIfAbsent(job, j -> new HashMap<>())
        .computeIfAbsent(variant, v -> new Samples())
        .add(time);
  }

  void addTo(ResultCollector results) {
    List<String> variants =
        Stream.of("stock", "tuned", "busbar", "netty", "floor").filter(this::wasRun).toList();
    List<Ratio> ratios =
        RATIOS.stream().filter(ratio -> wasRun(ratio.variant) && wasRun(ratio.baseline)).toList();
    boolean overhead = wasRun("floor") && wasRun("stock");
    List<String> headings = new ArrayList<>(List.of("job"));
    variants.forEach(
        variant ->
            headings.add(
                variant + (seconds.containsKey(FromDiskWorkload.NAME) ? ", CPU s/GiB" : ", s")));
    ratios.forEach(ratio -> headings.add(ratio.heading));
    if (overhead) {
      headings.add("overhead removed");
    }
    var table = new ResultTable("", headings);
    seconds.forEach(
        (job, times) -> {
          List<Cell> row = new ArrayList<>(List.of(label(job)));
          variants.forEach(
              variant ->
                  row.add(
                      times.containsKey(variant)
                          ? requireNonNull(times.get(variant)).toCell()
                          : Cell.EMPTY));
          ratios.forEach(ratio -> row.add(ratio(speedUp(job, ratio))));
          if (overhead) {
            row.add(times.containsKey("floor") ? overheadRemoved(job) : Cell.EMPTY);
          }
          table.add(row);
        });

    results.add(table);
    if (seconds.keySet().containsAll(synthetic)) {

      for (Ratio ratio : ratios) {
        double logMean =
            synthetic.stream()
                .mapToDouble(job -> Math.log(speedUp(job, ratio)))
                .average()
                .orElseThrow();
        results.addNote(
            "Geometric mean of the six synthetic jobs"
                + (ratio.variant.equals("netty") ? " on Netty against " : " against ")
                + ratio.baseline
                + ": "
                + TextTable.ratio(Math.exp(logMean))
                + ".");
      }
    }
  }

  private boolean wasRun(String variant) {
    return seconds.values().stream().anyMatch(times -> times.containsKey(variant));
  }

  private double speedUp(String job, Ratio ratio) {
    return median(job, ratio.baseline) / median(job, ratio.variant);
  }

  private Cell overheadRemoved(String job) {
    double stock = median(job, "stock");
    return number("%.0f%%", 100 * (stock - median(job, "busbar")) / (stock - median(job, "floor")));
  }

  private double median(String job, String variant) {
    return requireNonNull(requireNonNull(seconds.get(job)).get(variant)).median();
  }
}
