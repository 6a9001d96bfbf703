package io.busbar.plugin.internal.compat;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.scheduler.SparkListenerEvent;

/** Reads Spark SQL's listener events by reflection, since SQL may be absent from the class path. */
public final class SqlEvents {
  private SqlEvents() {}

  /** If the event starts a query, returns the query's id and its description or call site. */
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
