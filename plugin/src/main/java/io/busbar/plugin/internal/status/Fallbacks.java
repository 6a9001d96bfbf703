package io.busbar.plugin.internal.status;

import java.util.Map;
import java.util.TreeMap;
import org.slf4j.Logger;

/**
 * Counts, by reason, the times that Busbar has fallen back to a slower path in this process, and
 * logs each as a warning. The counts appear in the UI tab. Thread-safe.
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

  /** Warns only the first time, for a reason that would recur in many jobs or queries. */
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

  /** Adds to a map of counts by reason. Once the map is full, new reasons share one entry. */
  static void count(Map<String, Long> counts, String reason, long times) {
    boolean fits = counts.size() < MAX_REASONS || counts.containsKey(reason);
    counts.merge(fits ? reason : "Other reasons, which the log has.", times, Long::sum);
  }
}
