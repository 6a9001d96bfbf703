package io.busbar.ui.internal;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.spark.util.Utils;

/**
 * A fragment of trusted HTML, and helpers that format cells. {@link #of} escapes any other object.
 */
record Html(String markup) {
  /** A table shows this many rows, and collapses the rest. */
  private static final int OPEN_ROWS = 15;

  static String of(Object content) {
    return content instanceof Html html
        ? html.markup
        : StringEscapeUtils.escapeHtml4(content.toString());
  }

  static String size(long bytes) {
    return Utils.bytesToString(bytes);
  }

  static String time(long nanos) {
    return Utils.msDurationToString(TimeUnit.NANOSECONDS.toMillis(nanos));
  }

  /**
   * Returns a link to a stage's page. It is relative, so that it works in the history server and
   * behind a proxy.
   */
  static Html stage(int id, int attempt) {
    return new Html(
        "<a href=\"../stages/stage/?id="
            + id
            + "&amp;attempt="
            + attempt
            + "\">"
            + id
            + (attempt == 0 ? "" : " (retry " + attempt + ")")
            + "</a>");
  }

  static String table(List<Object> headings, List<List<Object>> rows) {
    if (rows.isEmpty()) {
      return "<p>None.</p>";
    } else if (rows.size() <= OPEN_ROWS) {
      return whole(headings, rows);
    }
    return whole(headings, rows.subList(0, OPEN_ROWS))
        + "<details class=\"mb-3\"><summary>"
        + (rows.size() - OPEN_ROWS)
        + " more</summary>"
        + whole(headings, rows.subList(OPEN_ROWS, rows.size()))
        + "</details>";
  }

  private static String whole(List<Object> headings, List<List<Object>> rows) {
    return "<table class=\"table table-bordered table-sm table-striped\"><thead>"
        + row("th", headings)
        + "</thead><tbody>"
        + rows.stream().map(cells -> row("td", cells)).collect(Collectors.joining())
        + "</tbody></table>";
  }

  private static String row(String tag, List<Object> cells) {
    return cells.stream()
        .map(cell -> "<" + tag + ">" + of(cell) + "</" + tag + ">")
        .collect(Collectors.joining("", "<tr>", "</tr>\n"));
  }
}
