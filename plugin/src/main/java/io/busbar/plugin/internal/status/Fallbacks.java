package io.busbar.plugin.internal.status;

import java.util.Map;
import java.util.TreeMap;
import org.slf4j.Logger;

/**
 * Where a process says that Busbar has taken a slower way. The log gets each reason too.
 * Thread-safe.
 */
public final class Fallbacks {
  private static final int MAX_REASONS = 50;
  private static final int MAX_LENGTH = 1000;

  private final Map<String, Long> counts = new TreeMap<>();

  public void warn(Logger log, String reason) {
    log.warn("{}", reason);
    synchronized (counts) {
      count(counts, reason.substring(0, Math.min(MAX_LENGTH, reason.length())), 1);
    }
  }

  /** For a reason that holds for many jobs or queries. */
  public void warnOnce(Logger log, String reason) {
    if (!counts().containsKey(reason)) {
      warn(log, reason);
    }
  }

  /** Returns how often each reason has been given. */
  public Map<String, Long> counts() {
    synchronized (counts) {
      return new TreeMap<>(counts);
    }
  }

  /** Adds to counts by reason, whose size it bounds. */
  static void count(Map<String, Long> counts, String reason, long times) {
    boolean fits = counts.size() < MAX_REASONS || counts.containsKey(reason);
    counts.merge(fits ? reason : "Other reasons, which the log has.", times, Long::sum);
  }
}
