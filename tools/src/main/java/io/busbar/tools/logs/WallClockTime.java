package io.busbar.tools.logs;

import java.util.ArrayDeque;

/**
 * The wall-clock time during which at least one of a set of stages ran: the length of the union of
 * their intervals. Stages must be added in the order of their ends.
 */
public final class WallClockTime {
  private static final int MAX_INTERVALS = 10_000;

  private final long gapMillis;

  /** The latest disjoint intervals, each as a start and an end. */
  private final ArrayDeque<long[]> intervals = new ArrayDeque<>();

  private long millis;

  /** A pause of up to {@code gapMillis} between two stages counts as part of the time. */
  public WallClockTime(long gapMillis) {
    this.gapMillis = gapMillis;
  }

  public void add(StageSummary stage) {
    long[] merged = {stage.startMillis(), stage.endMillis()};
    while (!intervals.isEmpty() && intervals.getLast()[1] + gapMillis >= merged[0]) {
      long[] last = intervals.removeLast();
      millis -= last[1] - last[0];
      merged[0] = Math.min(merged[0], last[0]);
      merged[1] = Math.max(merged[1], last[1]);
    }
    intervals.add(merged);
    millis += merged[1] - merged[0];
    if (intervals.size() > MAX_INTERVALS) {
      intervals.remove();
    }
  }

  public double seconds() {
    return millis / 1e3;
  }
}
