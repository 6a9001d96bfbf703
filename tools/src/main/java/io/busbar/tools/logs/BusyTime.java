package io.busbar.tools.logs;

import java.util.ArrayDeque;

/** The time in which any of some stages ran. They must come in the order of their ends. */
public final class BusyTime {
  private static final int MAX_OPEN = 10_000;

  private final long gapMillis;

  /** The latest stretches, which do not overlap: each a start and an end. */
  private final ArrayDeque<long[]> stretches = new ArrayDeque<>();

  private long millis;

  /** Takes up to how long a pause between two stages still counts. */
  public BusyTime(long gapMillis) {
    this.gapMillis = gapMillis;
  }

  public void add(StageSummary stage) {
    long[] merged = {stage.startMillis(), stage.endMillis()};
    while (!stretches.isEmpty() && stretches.getLast()[1] + gapMillis >= merged[0]) {
      long[] last = stretches.removeLast();
      millis -= last[1] - last[0];
      merged[0] = Math.min(merged[0], last[0]);
      merged[1] = Math.max(merged[1], last[1]);
    }
    stretches.add(merged);
    millis += merged[1] - merged[0];
    if (stretches.size() > MAX_OPEN) {
      stretches.remove();
    }
  }

  public double seconds() {
    return millis / 1e3;
  }
}
