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
 * A listener event with the cumulative metrics of one process: the driver or an executor.
 *
 * <p>Event logs store this as JSON under the class's name, so neither that name nor a JSON field
 * may change. Fields and metrics may be added.
 *
 * @param source "driver", or "executor" and its id
 * @param metrics by name, as docs/monitoring.md lists them; "figures" in JSON
 * @param fallbacks how often each reason for a fallback occurred
 * @param ranks the ranks that the process ran in recent stages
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
  /** The prefix of metrics that are current levels. They are dropped when their executor ends. */
  public static final String MEMORY = "memory.";

  /** The prefix of {@code bytes.PURPOSE.PATH}, such as {@code bytes.shuffle.netty}. */
  public static final String BYTES = "bytes.";

  /** The prefix of {@code collectives.OPERATION.calls}, {@code .bytes} and {@code .nanos}. */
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

  /** Returns this report without the memory metrics, for a process that has ended. */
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
