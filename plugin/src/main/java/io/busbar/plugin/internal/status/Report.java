package io.busbar.plugin.internal.status;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * All that one process has done so far. Event logs hold this as JSON, under this class's name, so
 * neither the name nor a field may change; fields and metrics may be added.
 *
 * @param source "driver", or "executor" and its id
 * @param metrics by the names that they have as metrics
 * @param fallbacks how often each reason came up
 * @param ranks its ranks in recent barrier stages
 */
// Without this, the Jackson of Spark 3.5 writes the renamed field first.
@JsonPropertyOrder({"source", "host", "figures", "fallbacks", "ranks"})
public record Report(
    String source,
    String host,
    @JsonProperty("figures") Map<String, Long> metrics,
    Map<String, Long> fallbacks,
    List<Rank> ranks)
    implements SparkListenerEvent, Serializable {
  /** Starts the metrics that go down as well as up, and that end with their executor. */
  public static final String MEMORY = "memory.";

  /** Is followed by a purpose, a dot and a path. */
  public static final String BYTES = "bytes.";

  /** Is followed by an operation, a dot, and "calls", "bytes" or "nanos". */
  public static final String COLLECTIVES = "collectives.";

  /**
   * How long a rank has been in collectives.
   *
   * @param job the description of its job, or else its call site
   */
  public record Rank(int stage, int attempt, String job, int rank, long callNanos)
      implements Serializable {}

  public long metric(String name) {
    return metrics.getOrDefault(name, 0L);
  }

  /** Returns the bytes of a purpose, on all paths. */
  long bytesOf(String purpose) {
    return metrics.entrySet().stream()
        .filter(metric -> metric.getKey().startsWith(BYTES + purpose + "."))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  /** Returns what still holds once the process has ended. */
  Report ended() {
    Map<String, Long> kept = new TreeMap<>(metrics);
    kept.keySet().removeIf(name -> name.startsWith(MEMORY));
    return new Report(source, host, kept, fallbacks, ranks);
  }

  public static Report sum(String source, Collection<Report> reports) {
    Map<String, Long> metrics = new TreeMap<>();
    Map<String, Long> fallbacks = new TreeMap<>();
    for (Report report : reports) {
      report.metrics.forEach((name, value) -> metrics.merge(name, value, Long::sum));
      report.fallbacks.forEach((reason, times) -> Fallbacks.count(fallbacks, reason, times));
    }
    return new Report(source, "", metrics, fallbacks, List.of());
  }
}
