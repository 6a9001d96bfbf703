package io.busbar.plugin.internal.status;

import java.io.Serializable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What an executor's shuffle has done since it last told the driver. Only the driver keeps totals,
 * so a report does not grow with the shuffles so far. Thread-safe.
 */
public final class Moved implements Serializable {
  private static final long serialVersionUID = 1;

  /** The figure of output that has stayed in memory. */
  public static final String IN_MEMORY = "inMemory";

  /** The figure of output that has gone to a file. */
  public static final String ON_DISK = "onDisk";

  /** The figure of the time that readers have waited. */
  public static final String WAIT_NANOS = "waitNanos";

  record Figure(int shuffle, String name) implements Serializable {}

  final Map<Figure, Long> figures = new ConcurrentHashMap<>();

  /** By the receiver's {@link Pairs#numberOf number}. */
  final Map<Integer, Long> sent = new ConcurrentHashMap<>();

  public void add(int shuffle, String figure, long amount) {
    figures.merge(new Figure(shuffle, figure), amount, Long::sum);
  }

  public void addCarried(int shuffle, String path, long bytes) {
    add(shuffle, Report.BYTES + path, bytes);
  }

  /** Takes the name that the transport has for the receiver. */
  public void addSent(int shuffle, String path, String receiver, long bytes) {
    addCarried(shuffle, path, bytes);
    sent.merge(Pairs.numberOf(receiver), bytes, Long::sum);
  }

  /** Hands over all that has been counted. */
  public void drainInto(Moved other) {
    drain(figures, other.figures);
    drain(sent, other.sent);
  }

  boolean isEmpty() {
    return figures.isEmpty() && sent.isEmpty();
  }

  private static <K> void drain(Map<K, Long> from, Map<K, Long> to) {
    for (K key : from.keySet()) {
      Long amount = from.remove(key);
      if (amount != null) {
        to.merge(key, amount, Long::sum);
      }
    }
  }
}
