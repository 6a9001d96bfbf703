package io.busbar.transport.internal;

import java.util.Map;
import java.util.TreeMap;
import org.slf4j.Logger;

/**
 * Where Busbar says that it has taken a slower way. Like the log, which gets each reason too, this
 * belongs to the process. Thread-safe.
 */
public final class Fallbacks {
  private static final int MAX_REASONS = 50;
  private static final int MAX_LENGTH = 1000;
  private static final Map<String, Long> UNREPORTED = new TreeMap<>();

  private Fallbacks() {}

  public static void warn(Logger log, String reason) {
    log.warn("{}", reason);
    synchronized (UNREPORTED) {
      count(UNREPORTED, reason.substring(0, Math.min(MAX_LENGTH, reason.length())), 1);
    }
  }

  /** Adds the reasons since the last call to the counts. */
  public static void drainTo(Map<String, Long> counts) {
    synchronized (UNREPORTED) {
      UNREPORTED.forEach((reason, times) -> count(counts, reason, times));
      UNREPORTED.clear();
    }
  }

  /** Adds to counts by reason, whose size it bounds. */
  public static void count(Map<String, Long> counts, String reason, long times) {
    boolean fits = counts.size() < MAX_REASONS || counts.containsKey(reason);
    counts.merge(fits ? reason : "Other reasons, which the log has.", times, Long::sum);
  }
}
