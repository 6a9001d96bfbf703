package io.busbar.plugin.internal.status;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/**
 * What an executor's shuffle has done since it last told the driver. Only the driver keeps totals,
 * so a report does not grow with the shuffles so far. Thread-safe until it is sent.
 */
public final class ShuffleMetrics implements Serializable {
  private static final long serialVersionUID = 1;

  /** The metric of output that has stayed in memory. */
  public static final String IN_MEMORY = "inMemory";

  /** The metric of output that has gone to a file. */
  public static final String ON_DISK = "onDisk";

  /** The metric of the time that readers have waited. */
  public static final String WAIT_NANOS = "waitNanos";

  record Metric(int shuffle, String name) implements Serializable {}

  final Map<Metric, Long> metrics = new HashMap<>();

  /** By the receiver's {@link TrafficMatrix#executorIdIn number}. */
  final Map<Integer, Long> sent = new HashMap<>();

  public synchronized void add(int shuffle, String metric, long amount) {
    metrics.merge(new Metric(shuffle, metric), amount, Long::sum);
  }

  public void addPathBytes(int shuffle, String path, long bytes) {
    add(shuffle, Report.BYTES + path, bytes);
  }

  /** Takes the name that the transport has for the receiver. */
  public synchronized void addSent(int shuffle, String path, String receiver, long bytes) {
    addPathBytes(shuffle, path, bytes);
    sent.merge(TrafficMatrix.executorIdIn(receiver), bytes, Long::sum);
  }

  /** Hands over all that has been counted. */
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
