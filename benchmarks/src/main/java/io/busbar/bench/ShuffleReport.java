package io.busbar.bench;

import static java.util.Objects.requireNonNull;

import io.busbar.bench.jobs.FromDiskWorkload;
import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The shuffle benchmark's times, and Busbar's ratios to the others. */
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

  @Override
  public String toString() {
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
    TextTable table = new TextTable(headings);
    seconds.forEach(
        (job, times) -> {
          List<String> row = new ArrayList<>(List.of(job));
          variants.forEach(variant -> row.add(Objects.toString(times.get(variant), "")));
          ratios.forEach(ratio -> row.add(TextTable.ratio(speedUp(job, ratio))));
          if (overhead) {
            row.add(times.containsKey("floor") ? overheadRemoved(job) : "");
          }
          table.add(row);
        });

    StringBuilder text = new StringBuilder(table.toString());
    if (seconds.keySet().containsAll(synthetic)) {
      text.append('\n');
      for (Ratio ratio : ratios) {
        double logMean =
            synthetic.stream()
                .mapToDouble(job -> Math.log(speedUp(job, ratio)))
                .average()
                .orElseThrow();
        text.append("\nGeometric mean of the six synthetic jobs")
            .append(ratio.variant.equals("netty") ? " on Netty against " : " against ")
            .append(ratio.baseline)
            .append(": ")
            .append(TextTable.ratio(Math.exp(logMean)));
      }
    }
    return text.toString();
  }

  private boolean wasRun(String variant) {
    return seconds.values().stream().anyMatch(times -> times.containsKey(variant));
  }

  private double speedUp(String job, Ratio ratio) {
    return median(job, ratio.baseline) / median(job, ratio.variant);
  }

  private String overheadRemoved(String job) {
    double stock = median(job, "stock");
    return String.format(
        Locale.ROOT,
        "%.0f%%",
        100 * (stock - median(job, "busbar")) / (stock - median(job, "floor")));
  }

  private double median(String job, String variant) {
    return requireNonNull(requireNonNull(seconds.get(job)).get(variant)).median();
  }
}
