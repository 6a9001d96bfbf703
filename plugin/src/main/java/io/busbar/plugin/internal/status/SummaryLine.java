package io.busbar.plugin.internal.status;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.util.Utils;

/** Formats an application's bytes by path, and its fallbacks, as one line for the log. */
public final class SummaryLine {
  private SummaryLine() {}

  private static String bytes(Report total) {
    List<String> paths =
        total.metrics().entrySet().stream()
            .filter(metric -> metric.getKey().startsWith(Report.BYTES))
            .map(
                metric ->
                    Utils.bytesToString(metric.getValue())
                        + " of "
                        + metric
                            .getKey()
                            .substring(Report.BYTES.length())
                            .replaceFirst("\\.", " by "))
            .toList();
    return "Busbar carried " + (paths.isEmpty() ? "nothing" : String.join(", ", paths));
  }

  public static String of(Report total) {
    String reasons =
        total.fallbacks().entrySet().stream()
            .map(
                reason ->
                    reason.getKey().replaceAll("\\p{Cc}", " ") + " (" + reason.getValue() + "x)")
            .collect(Collectors.joining("; "));
    return bytes(total) + (reasons.isEmpty() ? ", with no fallback." : ". Fallbacks: " + reasons);
  }
}
