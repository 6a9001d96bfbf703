package io.busbar.tools.logs;

import com.google.common.primitives.Longs;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * One attempt of a stage. Its fields are those of a stage in {@code compare --json}.
 *
 * @param name Spark's name for the stage
 * @param label its query or its job, and the user's call site
 * @param shuffleSeconds the time that its tasks spent writing shuffle data and waiting for fetches
 * @param writtenBytes the shuffle output as stored, after any compression
 * @param rawBytes the size of the same rows before compression, which Spark counts only in SQL
 */
public record StageSummary(
    int id,
    String name,
    String label,
    long startMillis,
    double seconds,
    double taskSeconds,
    double shuffleSeconds,
    long writtenRows,
    long writtenBytes,
    long rawBytes,
    long readRows,
    long readBytes,
    long readBlocks) {

  static StageSummary of(JsonObject info, String label, Map<String, Long> ofTasks) {
    Map<String, Long> metrics = new HashMap<>();
    for (JsonElement metric : info.getAsJsonArray("Accumulables")) {
      metrics.merge(
          EventLogReader.text(metric.getAsJsonObject(), "Name"), valueOf(metric), Long::sum);
    }
    ofTasks.forEach(metrics::putIfAbsent);
    long start = info.get("Submission Time").getAsLong();
    return new StageSummary(
        info.get("Stage ID").getAsInt(),
        EventLogReader.text(info, "Stage Name"),
        label,
        start,
        (info.get("Completion Time").getAsLong() - start) / 1e3,
        metrics.getOrDefault("internal.metrics.executorRunTime", 0L) / 1e3,
        shuffle(metrics, "write.writeTime") / 1e9 + shuffle(metrics, "read.fetchWaitTime") / 1e3,
        shuffle(metrics, "write.recordsWritten"),
        shuffle(metrics, "write.bytesWritten"),
        metrics.getOrDefault("data size", 0L),
        shuffle(metrics, "read.recordsRead"),
        shuffle(metrics, "read.localBytesRead", "read.remoteBytesRead"),
        shuffle(metrics, "read.localBlocksFetched", "read.remoteBlocksFetched"));
  }

  /**
   * Returns an accumulator's value, or 0 if that is no count. A user's accumulator may hold
   * anything.
   */
  static long valueOf(JsonElement metric) {
    JsonElement value = metric.getAsJsonObject().get("Value");
    return value == null || !value.isJsonPrimitive()
        ? 0
        : Math.max(0, Objects.requireNonNullElse(Longs.tryParse(value.getAsString()), 0L));
  }

  public long endMillis() {
    return startMillis + Math.round(1e3 * seconds);
  }

  private static long shuffle(Map<String, Long> metrics, String... names) {
    return Stream.of(names)
        .mapToLong(name -> metrics.getOrDefault("internal.metrics.shuffle." + name, 0L))
        .sum();
  }
}
