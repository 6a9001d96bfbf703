package io.busbar.sql.internal.filter;

import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * Asks a filter about one task's rows. Where it drops too few, it rests, each time for longer, and
 * then tries again, since sorted input changes. It goes by counts, so a retry drops the same rows.
 */
public final class RuntimeFilterProbe {
  private static final int SAMPLE_ROWS = 4096;
  private static final int MIN_DROPPED = SAMPLE_ROWS / 16;
  private static final int MAX_BYPASS_ROWS = 64 * SAMPLE_ROWS;

  private final RuntimeFilter filter;
  private final boolean mayBypass;
  private final SQLMetric dropped;
  private final SQLMetric unchecked;
  private int rowsInSample;
  private int droppedInSample;
  private int lastBypassRows;
  private int rowsLeftToBypass;

  RuntimeFilterProbe(
      RuntimeFilter filter, boolean mayBypass, SQLMetric dropped, SQLMetric unchecked) {
    this.filter = filter;
    this.mayBypass = mayBypass;
    this.dropped = dropped;
    this.unchecked = unchecked;
  }

  /** Returns whether the next row passes without a look at its key. */
  public boolean bypassesNextRow() {
    if (rowsLeftToBypass == 0) {
      return false;
    }
    rowsLeftToBypass--;
    unchecked.add(1);
    return true;
  }

  public boolean passes(boolean isNull, long keyHash) {
    boolean passes = !isNull && filter.mightContain(keyHash);
    if (!passes) {
      droppedInSample++;
      dropped.add(1);
    }
    if (++rowsInSample == SAMPLE_ROWS) {
      boolean keepsChecking = !mayBypass || droppedInSample >= MIN_DROPPED;
      rowsLeftToBypass =
          lastBypassRows =
              keepsChecking ? 0 : Math.min(MAX_BYPASS_ROWS, 2 * lastBypassRows + SAMPLE_ROWS);
      rowsInSample = droppedInSample = 0;
    }
    return passes;
  }
}
