package io.busbar.plugin.internal.status;

import io.busbar.transport.internal.Fallbacks;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListenerEvent;

/**
 * All that one process has done so far. Event logs hold this as JSON, under this class's name, so
 * neither the name nor a field may change; fields and figures may be added.
 *
 * @param source "driver", or "executor" and its id
 * @param figures by the names that they have as metrics
 * @param fallbacks how often each reason came up
 * @param ranks its ranks in recent barrier stages
 */
public record Report(
    String source,
    String host,
    Map<String, Long> figures,
    Map<String, Long> fallbacks,
    List<Rank> ranks)
    implements SparkListenerEvent, Serializable {
  /** Starts the figures that go down as well as up, and that end with their executor. */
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

  long figure(String name) {
    return figures.getOrDefault(name, 0L);
  }

  /** Returns the bytes of a purpose, on all paths. */
  long bytesOf(String purpose) {
    return figures.entrySet().stream()
        .filter(figure -> figure.getKey().startsWith(BYTES + purpose + "."))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  /** Returns what still holds once the process has ended. */
  Report ended() {
    Map<String, Long> kept = new TreeMap<>(figures);
    kept.keySet().removeIf(name -> name.startsWith(MEMORY));
    return new Report(source, host, kept, fallbacks, ranks);
  }

  static Report sum(String source, Collection<Report> reports) {
    Map<String, Long> figures = new TreeMap<>();
    Map<String, Long> fallbacks = new TreeMap<>();
    for (Report report : reports) {
      report.figures.forEach((name, value) -> figures.merge(name, value, Long::sum));
      report.fallbacks.forEach((reason, times) -> Fallbacks.count(fallbacks, reason, times));
    }
    return new Report(source, "", figures, fallbacks, List.of());
  }
}
