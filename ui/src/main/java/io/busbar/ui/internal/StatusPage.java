package io.busbar.ui.internal;

import io.busbar.plugin.internal.status.Activity;
import io.busbar.plugin.internal.status.CopyMetrics;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.plugin.internal.status.Straggler;
import io.busbar.plugin.internal.status.Work;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The HTML of Busbar's tab. */
public final class StatusPage {
  private final StringBuilder html = new StringBuilder();

  private StatusPage() {}

  public static String of(List<Report> reports, Activity activity, Work work) {
    var page = new StatusPage();
    Report total = Report.sum("", reports);
    List<Straggler> stragglers = Straggler.in(reports);
    page.html.append(Overview.of(total, activity, work));
    page.plots(activity, stragglers);
    page.table(
        "Shuffles",
        List.of(
            "Shuffle",
            "Stage",
            "Job",
            "Written",
            "In memory",
            "On disk",
            "Read, by path",
            "Rows dropped before it",
            "Fetch wait"),
        activity.shuffles().stream()
            .sorted(Comparator.comparingInt(Activity.Shuffle::id).reversed())
            .map(StatusPage::shuffle));
    page.copies(total);
    page.table("Bytes by path", List.of("Purpose", "Path", "Bytes"), paths(total));
    page.table("Fallbacks", List.of("Process", "Host", "Times", "Reason"), fallbacks(reports));
    page.table(
        "Collectives",
        List.of("Operation", "Calls, over all ranks", "Payload", "Time in calls"),
        operations(total));
    page.table(
        "The rank that others wait for",
        List.of("Stage", "Job", "Rank", "Process", "Host", "The others waited"),
        stragglers.stream().map(StatusPage::straggler));
    page.table(
        "Memory",
        List.of(
            "Process",
            "Host",
            "Held",
            "Limit",
            "Stored output",
            "Spilled to disk",
            "Device memory"),
        reports.stream()
            .filter(report -> report.metrics().containsKey("spilledBytes"))
            .sorted(Comparator.comparingLong(report -> -report.metric("memory.heldBytes")))
            .map(StatusPage::memory));
    return page.html.toString();
  }

  private void plots(Activity activity, List<Straggler> stragglers) {
    if (activity.samples().size() > 1) {
      html.append(Plots.throughput(activity.samples())).append(Plots.memory(activity.samples()));
    }
    if (activity.pairs() != null && activity.pairs().side() > 0) {
      html.append(Plots.trafficMatrix(activity.pairs()));
    }
    if (!stragglers.isEmpty()) {
      html.append(Plots.stragglers(stragglers.get(0)));
    }
  }

  private void copies(Report total) {
    if (under("copies.", total).findAny().isPresent()) {
      table(
          "Copies of map output",
          List.of("What", "Map outputs", "Bytes"),
          Stream.of(
              copies(
                  total, "Copied between executors", CopyMetrics.COPIED, CopyMetrics.COPIED_BYTES),
              copies(
                  total,
                  "Written to the storage",
                  CopyMetrics.UPLOADED,
                  CopyMetrics.UPLOADED_BYTES),
              copies(
                  total, "Read from the storage", CopyMetrics.RESTORED, CopyMetrics.RESTORED_BYTES),
              List.of("Outlived their executor", total.metric(CopyMetrics.SAVED_TASKS), "")));
    }
  }

  private static List<Object> copies(Report total, String what, String outputs, String bytes) {
    return List.of(what, total.metric(outputs), size(total, bytes));
  }

  private static List<Object> shuffle(Activity.Shuffle shuffle) {
    Map<String, Long> metrics = shuffle.metrics();
    return List.of(
        shuffle.id(),
        shuffle.stage() < 0 ? "" : Html.stage(shuffle.stage(), shuffle.attempt()),
        shuffle.job(),
        formatted(metrics, Activity.WRITTEN, Html::size),
        formatted(metrics, ShuffleMetrics.IN_MEMORY, Html::size),
        formatted(metrics, ShuffleMetrics.ON_DISK, Html::size),
        new TreeMap<>(metrics)
            .entrySet().stream()
                .filter(metric -> metric.getKey().startsWith(Report.BYTES))
                .map(
                    path ->
                        path.getKey().substring(Report.BYTES.length())
                            + " "
                            + Html.size(path.getValue()))
                .collect(Collectors.joining(", ")),
        formatted(metrics, Activity.DROPPED, rows -> String.format(Locale.ROOT, "%,d", rows)),
        formatted(metrics, ShuffleMetrics.WAIT_NANOS, Html::time));
  }

  private static Stream<List<Object>> paths(Report total) {
    return under(Report.BYTES, total)
        .map(name -> List.of(name[0], name[1], size(total, Report.BYTES + String.join(".", name))));
  }

  /** Returns one row for each reason, however many processes reported it. */
  private static Stream<List<Object>> fallbacks(List<Report> reports) {
    Map<String, List<Report>> byReason = new TreeMap<>();
    for (Report report : reports) {
      for (String reason : report.fallbacks().keySet()) {
        byReason.computeIfAbsent(reason, unused -> new ArrayList<>()).add(report);
      }
    }
    return byReason.entrySet().stream().map(entry -> fallback(entry.getKey(), entry.getValue()));
  }

  private static List<Object> fallback(String reason, List<Report> all) {
    return List.of(
        all.get(0).source() + (all.size() == 1 ? "" : ", and " + (all.size() - 1) + " more"),
        all.get(0).host(),
        all.stream().mapToLong(report -> report.fallbacks().getOrDefault(reason, 0L)).sum(),
        reason);
  }

  private static Stream<List<Object>> operations(Report total) {
    return under(Report.COLLECTIVES, total)
        .map(name -> name[0])
        .distinct()
        .map(
            operation ->
                List.of(
                    operation,
                    total.metric(Report.COLLECTIVES + operation + ".calls"),
                    size(total, Report.COLLECTIVES + operation + ".bytes"),
                    Html.time(total.metric(Report.COLLECTIVES + operation + ".nanos"))));
  }

  private static List<Object> straggler(Straggler straggler) {
    Report.Rank rank = straggler.rank();
    return List.of(
        Html.stage(rank.stage(), rank.attempt()),
        rank.job(),
        rank.rank(),
        straggler.process().source(),
        straggler.process().host(),
        Html.time(straggler.nanos()));
  }

  private static List<Object> memory(Report report) {
    return List.of(
        report.source(),
        report.host(),
        size(report, "memory.heldBytes"),
        size(report, "memory.limitBytes"),
        size(report, "memory.storedBytes"),
        size(report, "spilledBytes"),
        size(report, "memory.deviceBytes"));
  }

  /** For each metric with the prefix, returns the rest of its name, split at the first dot. */
  private static Stream<String[]> under(String prefix, Report report) {
    return report.metrics().keySet().stream()
        .filter(name -> name.startsWith(prefix))
        .map(name -> name.substring(prefix.length()).split("\\.", 2));
  }

  private static String size(Report report, String metric) {
    return formatted(report.metrics(), metric, Html::size);
  }

  private static String formatted(
      Map<String, Long> metrics, String name, LongFunction<String> unit) {
    Long value = metrics.get(name);
    return value == null ? "" : unit.apply(value);
  }

  private void table(String title, List<Object> headings, Stream<List<Object>> rows) {
    html.append("<h4>").append(title).append("</h4>").append(Html.table(headings, rows.toList()));
  }
}
