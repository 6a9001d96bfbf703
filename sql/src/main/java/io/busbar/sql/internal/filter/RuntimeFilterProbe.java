package io.busbar.sql.internal.filter;

import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * Applies a {@link RuntimeFilter} to one task's rows, and backs off while the filter drops too few.
 *
 * <p>It checks rows in samples of 4,096. If a sample loses under 1 row in 16, the next rows bypass
 * the filter. Then it takes another sample, since sorted input changes as it goes. The bypass about
 * doubles with each poor sample in a row. All of this depends on counts of rows alone, so a retried
 * task drops the same rows.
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

  /**
   * Returns whether the next row passes unchecked. If not, the caller computes its key hash and
   * calls {@link #passes}.
   */
  public boolean bypassesNextRow() {
    if (rowsLeftToBypass == 0) {
      return false;
    }
    rowsLeftToBypass--;
    unchecked.add(1);
    return true;
  }

  /** Returns whether a row may have a match. A null key has none. */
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
