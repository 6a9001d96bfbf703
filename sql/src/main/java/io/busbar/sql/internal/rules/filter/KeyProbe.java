package io.busbar.sql.internal.rules.filter;

import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * Asks a filter about one task's rows. Where it drops too few, it rests, each time for longer, and
 * then tries again, since sorted input changes. It goes by counts, so a retry drops the same rows.
 */
public final class KeyProbe {
  private static final int TRIAL_ROWS = 4096;
  private static final int MIN_DROPPED = TRIAL_ROWS / 16;
  private static final int MAX_REST_ROWS = 64 * TRIAL_ROWS;

  private final KeyFilter filter;
  private final boolean mayRest;
  private final SQLMetric dropped;
  private final SQLMetric unchecked;
  private int tried;
  private int droppedInTrial;
  private int lastRest;
  private int resting;

  KeyProbe(KeyFilter filter, boolean mayRest, SQLMetric dropped, SQLMetric unchecked) {
    this.filter = filter;
    this.mayRest = mayRest;
    this.dropped = dropped;
    this.unchecked = unchecked;
  }

  /** Returns whether the next row passes without a look at its key. */
  public boolean rests() {
    if (resting == 0) {
      return false;
    }
    resting--;
    unchecked.add(1);
    return true;
  }

  public boolean passes(boolean isNull, long code) {
    boolean passes = !isNull && filter.mayHold(code);
    if (!passes) {
      droppedInTrial++;
      dropped.add(1);
    }
    if (++tried == TRIAL_ROWS) {
      boolean pays = !mayRest || droppedInTrial >= MIN_DROPPED;
      resting = lastRest = pays ? 0 : Math.min(MAX_REST_ROWS, 2 * lastRest + TRIAL_ROWS);
      tried = droppedInTrial = 0;
    }
    return passes;
  }
}
