package io.busbar.plugin.internal.status;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.util.Utils;

/** An application's bytes by path and its fallbacks, in one line. */
final class SummaryLine {
  private SummaryLine() {}

  static String bytes(Report total) {
    List<String> paths =
        total.figures().entrySet().stream()
            .filter(figure -> figure.getKey().startsWith(Report.BYTES))
            .map(
                figure ->
                    Utils.bytesToString(figure.getValue())
                        + " of "
                        + figure
                            .getKey()
                            .substring(Report.BYTES.length())
                            .replaceFirst("\\.", " by "))
            .toList();
    return "Busbar carried " + (paths.isEmpty() ? "nothing" : String.join(", ", paths));
  }

  static String of(Report total) {
    String reasons =
        total.fallbacks().entrySet().stream()
            .map(
                reason ->
                    reason.getKey().replaceAll("\\p{Cc}", " ") + " (" + reason.getValue() + "x)")
            .collect(Collectors.joining("; "));
    return bytes(total) + (reasons.isEmpty() ? ", with no fallback." : ". Fallbacks: " + reasons);
  }
}
