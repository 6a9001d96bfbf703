package io.busbar.plugin.internal.status;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/**
 * The per-shuffle counts of an executor since its last report. Only the driver keeps totals, so the
 * size of a report does not grow with the number of past shuffles. Thread-safe until it is sent.
 */
public final class ShuffleMetrics implements Serializable {
  private static final long serialVersionUID = 1;

  /** The name of the metric for bytes of map output that are in memory. */
  public static final String IN_MEMORY = "inMemory";

  /** The name of the metric for bytes of map output that were written to disk. */
  public static final String ON_DISK = "onDisk";

  /** The name of the metric for the time that readers waited for fetches. */
  public static final String WAIT_NANOS = "waitNanos";

  record Metric(int shuffle, String name) implements Serializable {}

  final Map<Metric, Long> metrics = new HashMap<>();

  /** The bytes sent, by the receiver's executor id. */
  final Map<Integer, Long> sent = new HashMap<>();

  public synchronized void add(int shuffle, String metric, long amount) {
    metrics.merge(new Metric(shuffle, metric), amount, Long::sum);
  }

  public void addPathBytes(int shuffle, String path, long bytes) {
    add(shuffle, Report.BYTES + path, bytes);
  }

  /** Counts bytes sent to a peer. {@code receiver} is its name, such as "executor 3 on host-b". */
  public synchronized void addSent(int shuffle, String path, String receiver, long bytes) {
    addPathBytes(shuffle, path, bytes);
    sent.merge(TrafficMatrix.executorIdIn(receiver), bytes, Long::sum);
  }

  /** Adds these counts to {@code other}, and clears them. */
  public synchronized void drainInto(ShuffleMetrics other) {
    metrics.forEach((metric, amount) -> other.metrics.merge(metric, amount, Long::sum));
    sent.forEach((receiver, bytes) -> other.sent.merge(receiver, bytes, Long::sum));
    metrics.clear();
    sent.clear();
  }

  public boolean isEmpty() {
    return metrics.isEmpty() && sent.isEmpty();
  }
}
