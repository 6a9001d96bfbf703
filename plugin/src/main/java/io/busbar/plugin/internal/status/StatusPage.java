package io.busbar.plugin.internal.status;

import io.busbar.plugin.internal.compat.SparkTab;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.Utils;

/** The HTML of Busbar's tab. Every cell is text. */
final class StatusPage {

  private final StringBuilder html = new StringBuilder();

  private StatusPage() {}

  static void attach(SparkUI ui, Supplier<List<Report>> reports) {
    SparkTab.attach(ui, () -> of(reports.get()));
  }

  static String of(List<Report> reports) {
    var page = new StatusPage();
    Report total = Report.sum("", reports);
    page.table("Bytes by path", List.of("Purpose", "Path", "Bytes"), paths(total));
    page.table("Fallbacks", List.of("Process", "Host", "Times", "Reason"), fallbacks(reports));
    page.table(
        "Collectives",
        List.of("Operation", "Calls, over all ranks", "Payload", "Time in calls"),
        operations(total));
    page.table(
        "The rank that others wait for",
        List.of("Stage", "Job", "Rank", "Process", "Host", "The others waited"),
        Awaited.in(reports).stream().map(StatusPage::awaited));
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
            .filter(report -> report.figures().containsKey("spilledBytes"))
            .map(StatusPage::memory));
    return page.html.toString();
  }

  private static Stream<List<Object>> paths(Report total) {
    return under(Report.BYTES, total)
        .map(name -> List.of(name[0], name[1], size(total, Report.BYTES + String.join(".", name))));
  }

  private static Stream<List<Object>> fallbacks(List<Report> reports) {
    return reports.stream()
        .flatMap(
            report ->
                report.fallbacks().entrySet().stream()
                    .map(
                        reason ->
                            List.of(
                                report.source(),
                                report.host(),
                                reason.getValue(),
                                reason.getKey())));
  }

  private static Stream<List<Object>> operations(Report total) {
    return under(Report.COLLECTIVES, total)
        .map(name -> name[0])
        .distinct()
        .map(
            operation ->
                List.of(
                    operation,
                    total.figure(Report.COLLECTIVES + operation + ".calls"),
                    size(total, Report.COLLECTIVES + operation + ".bytes"),
                    time(total.figure(Report.COLLECTIVES + operation + ".nanos"))));
  }

  private static List<Object> awaited(Awaited wait) {
    Report.Rank rank = wait.rank();
    return List.of(
        rank.stage() + (rank.attempt() == 0 ? "" : " (retry " + rank.attempt() + ")"),
        rank.job(),
        rank.rank(),
        wait.process().source(),
        wait.process().host(),
        time(wait.nanos()));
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

  /** Returns the two parts that follow a prefix, for each figure that has it. */
  private static Stream<String[]> under(String prefix, Report report) {
    return report.figures().keySet().stream()
        .filter(name -> name.startsWith(prefix))
        .map(name -> name.substring(prefix.length()).split("\\.", 2));
  }

  private static String size(Report report, String figure) {
    return report.figures().containsKey(figure) ? Utils.bytesToString(report.figure(figure)) : "";
  }

  private static String time(long nanos) {
    return Utils.msDurationToString(TimeUnit.NANOSECONDS.toMillis(nanos));
  }

  private void table(String title, List<Object> headings, Stream<List<Object>> content) {
    List<List<Object>> rows = content.toList();
    html.append("<h4>").append(title).append("</h4>");
    if (rows.isEmpty()) {
      html.append("<p>None.</p>");
      return;
    }
    html.append("<table class=\"table table-bordered table-sm table-striped\"><thead>");
    row("th", headings);
    html.append("</thead><tbody>");
    rows.forEach(cells -> row("td", cells));
    html.append("</tbody></table>");
  }

  private void row(String tag, List<Object> cells) {
    html.append("<tr>");
    for (Object cell : cells) {
      html.append(
          "<" + tag + ">" + StringEscapeUtils.escapeHtml4(cell.toString()) + "</" + tag + ">");
    }
    html.append("</tr>\n");
  }
}
