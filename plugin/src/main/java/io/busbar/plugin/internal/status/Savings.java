package io.busbar.plugin.internal.status;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.StageInfo;

/**
 * Adds up the work that the SQL rules have saved, from the SQL metrics of finished stages.
 * Thread-safe.
 */
public final class Savings {
  public static final String ROWS_DROPPED = "saved.rowsDropped";
  public static final String ROWS_NOT_SORTED = "saved.rowsNotSorted";
  public static final String ROWS_NOT_HASHED = "saved.rowsNotHashed";

  private static final Map<String, String> BY_SQL_METRIC =
      Map.of(
          "rows dropped",
          ROWS_DROPPED,
          "rows not sorted",
          ROWS_NOT_SORTED,
          "rows dealt unsorted",
          ROWS_NOT_SORTED,
          "rows not hashed",
          ROWS_NOT_HASHED);

  private final Map<String, Long> totals = new ConcurrentHashMap<>();

  /** A stage reports each metric's total, so only its first attempt counts. */
  void onCompleted(StageInfo stage) {
    for (var values = stage.accumulables().valuesIterator();
        values.hasNext() && stage.attemptNumber() == 0; ) {
      AccumulableInfo metric = values.next();
      String name = metric.name().isDefined() ? BY_SQL_METRIC.get(metric.name().get()) : null;
      if (name != null && metric.value().isDefined() && metric.value().get() instanceof Long rows) {
        totals.merge(name, rows, Long::sum);
      }
    }
  }

  void addTo(Map<String, Long> metrics) {
    metrics.putAll(totals);
  }
}
