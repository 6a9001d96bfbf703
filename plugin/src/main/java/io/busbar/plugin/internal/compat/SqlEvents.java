package io.busbar.plugin.internal.compat;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.scheduler.SparkListenerEvent;

/** Reads Spark SQL's events, whose classes an application need not have. */
public final class SqlEvents {
  private SqlEvents() {}

  /** Returns a query's id, and its description or else its call site, if this event starts one. */
  public static Optional<Map.Entry<Long, String>> startedBy(SparkListenerEvent event) {
    Class<?> type = event.getClass();
    if (!type.getName().endsWith(".SparkListenerSQLExecutionStart")) {
      return Optional.empty();
    }
    try {
      return Optional.of(
          Map.entry(
              (Long) type.getMethod("executionId").invoke(event),
              String.valueOf(type.getMethod("description").invoke(event))));
    } catch (ReflectiveOperationException differs) {
      return Optional.empty();
    }
  }
}
