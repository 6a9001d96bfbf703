package io.busbar.tools.logs;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Adds up the metrics of each stage's tasks. A stage's own event lacks those sums where {@code
 * spark.eventLog.includeTaskMetricsAccumulators} is off.
 */
final class TaskMetricSums {
  /** Maps the name of a field in a task's metrics to the name of the stage's accumulator. */
  static final Map<String, String> NAMES =
      Map.of(
          "Executor Run Time", "executorRunTime",
          "Shuffle Write Time", "shuffle.write.writeTime",
          "Shuffle Records Written", "shuffle.write.recordsWritten",
          "Shuffle Bytes Written", "shuffle.write.bytesWritten",
          "Fetch Wait Time", "shuffle.read.fetchWaitTime",
          "Total Records Read", "shuffle.read.recordsRead",
          "Local Bytes Read", "shuffle.read.localBytesRead",
          "Remote Bytes Read", "shuffle.read.remoteBytesRead",
          "Local Blocks Fetched", "shuffle.read.localBlocksFetched",
          "Remote Blocks Fetched", "shuffle.read.remoteBlocksFetched");

  private final Map<String, Map<String, Long>> stages = new BoundedMap<>(10_000);

  void onTaskEnd(JsonObject event) {
    if (event.get("Task Metrics") instanceof JsonObject metrics) {
      add(metrics, stages.computeIfAbsent(attempt(event), unused -> new HashMap<>()));
    }
  }

  /** Returns a completed stage's sums, by the names of their accumulators. */
  Map<String, Long> remove(JsonObject info) {
    return Objects.requireNonNullElse(stages.remove(attempt(info)), Map.of());
  }

  private static void add(JsonObject metrics, Map<String, Long> sums) {
    for (Map.Entry<String, JsonElement> field : metrics.entrySet()) {
      if (field.getValue() instanceof JsonObject inner) {
        add(inner, sums);
      } else if (NAMES.containsKey(field.getKey())) {
        sums.merge(
            "internal.metrics." + NAMES.get(field.getKey()),
            field.getValue().getAsLong(),
            Long::sum);
      }
    }
  }

  static String attempt(JsonObject stage) {
    return EventLogReader.text(stage, "Stage ID")
        + "."
        + EventLogReader.text(stage, "Stage Attempt ID");
  }
}
