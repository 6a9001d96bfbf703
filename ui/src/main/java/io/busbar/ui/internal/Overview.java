package io.busbar.ui.internal;

import io.busbar.plugin.internal.status.Activity;
import io.busbar.plugin.internal.status.CopyMetrics;
import io.busbar.plugin.internal.status.FitStatus;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.Savings;
import io.busbar.plugin.internal.status.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * The top of the tab: what Busbar saved and what it cost, and what it did to each query and fit.
 */
final class Overview {
  private Overview() {}

  static String of(Report total, Activity activity, Work work) {
    return sentence("Saved", saved(total), "nothing that can be counted so far")
        + sentence("Cost", cost(total, activity), "no memory or disk so far")
        + "<h4>Queries</h4>"
        + Html.table(
            List.of("Query", "Description", "What Busbar did"),
            work.queries().stream().map(Overview::query).toList())
        + "<h4>Fits</h4>"
        + Html.table(
            List.of("Estimator", "Trained by", "State", "Progress", "Time to its latest step"),
            work.fits().stream().map(Overview::fit).toList());
  }

  private static List<String> saved(Report total) {
    List<String> parts = new ArrayList<>();
    addCount(parts, total.metric(Savings.ROWS_DROPPED), "rows were dropped before a join");
    addCount(parts, total.metric(Savings.ROWS_NOT_SORTED), "rows were not sorted");
    addCount(parts, total.metric(Savings.ROWS_NOT_HASHED), "rows were not hashed");
    addCount(parts, total.metric(CopyMetrics.SAVED_TASKS), "map tasks did not have to run again");
    return parts;
  }

  private static List<String> cost(Report total, Activity activity) {
    long peak = activity.samples().stream().mapToLong(Activity.Sample::held).max().orElse(0);
    List<String> parts = new ArrayList<>();
    addSize(
        parts,
        Math.max(peak, total.metric("memory.heldBytes")),
        "of memory outside the heaps, at the peak");
    addSize(parts, total.metric("spilledBytes"), "of shuffle output written to disk");
    addSize(parts, total.metric(CopyMetrics.COPIED_BYTES), "copied between executors");
    addSize(parts, total.metric(CopyMetrics.UPLOADED_BYTES), "written to the storage");
    return parts;
  }

  private static void addCount(List<String> parts, long count, String what) {
    if (count > 0) {
      parts.add(String.format(Locale.ROOT, "%,d %s", count, what));
    }
  }

  private static void addSize(List<String> parts, long bytes, String what) {
    if (bytes > 0) {
      parts.add(Html.size(bytes) + " " + what);
    }
  }

  private static String sentence(String title, List<String> parts, String otherwise) {
    return "<p><strong>"
        + title
        + ":</strong> "
        + (parts.isEmpty() ? otherwise : String.join("; ", parts))
        + ".</p>";
  }

  private static List<Object> query(Work.Query query) {
    return List.of(
        new Html("<a href=\"../SQL/execution/?id=" + query.id() + "\">" + query.id() + "</a>"),
        query.description(),
        new Html(query.notes().stream().map(Html::of).collect(Collectors.joining("<br>"))));
  }

  private static List<Object> fit(FitStatus fit) {
    return List.of(
        fit.estimator(),
        fit.trainer(),
        fit.state(),
        fit.progress(),
        Html.time(TimeUnit.MILLISECONDS.toNanos(fit.millis() - fit.startMillis())));
  }
}
