package io.busbar.it.jobs.programs;

import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * What one run of a program gave.
 *
 * @param lines the values that it compares, with a line for each row
 * @param failure what it threw, or null
 */
record Answer(List<String> lines, Throwable failure) {
  private static final int LINES_SHOWN = 6;

  boolean failed() {
    return failure != null;
  }

  /** Of several tasks that fail, any may be the first, so all failures count as the same. */
  boolean isSameAs(Answer other) {
    return failed() == other.failed() && lines.equals(other.lines);
  }

  /** Says how this differs from another answer. */
  String describe(Answer other) {
    if (failed()) {
      return "fails with "
          + StringUtils.abbreviate(ExceptionUtils.getRootCauseMessage(failure), 600);
    }
    List<String> own = new ArrayList<>(lines);
    other.lines.forEach(own::remove);
    List<String> shown = own.isEmpty() && lines.size() == other.lines.size() ? lines : own;
    return "%d lines, of which the other lacks %d: %s"
        .formatted(
            lines.size(),
            own.size(),
            shown.stream()
                .limit(LINES_SHOWN)
                .map(line -> StringUtils.abbreviate(line, 200))
                .toList());
  }
}
