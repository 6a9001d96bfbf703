package io.busbar.sql.internal.rules.aggregate;

import org.agrona.collections.LongHashSet;

/**
 * Estimates how many of a task's keys are distinct, in bounded memory. It keeps the hashes that end
 * in enough zeros, and asks for one more zero whenever it has too many.
 */
public final class DistinctKeys {
  /** Gives an error of about 2%. */
  private static final int MAX_KEPT = 4096;

  /** So few repeats save nothing, and may be chance. */
  private static final int MIN_REPEATS = 32;

  private LongHashSet kept = new LongHashSet();
  private int zeros;
  private long rows;
  private long distinct;

  /** Takes a hash whose bits are evenly spread. */
  public void add(long hash) {
    rows++;
    if (Long.numberOfTrailingZeros(hash) >= zeros && kept.add(hash)) {
      if (kept.size() > MAX_KEPT) {
        thinOut();
      }
      distinct = (long) kept.size() << zeros;
    }
  }

  /** Returns whether over a fifth of the rows so far had a key that was seen before. */
  public boolean repeat() {
    return rows - distinct > Math.max(MIN_REPEATS, rows / 5);
  }

  private void thinOut() {
    zeros++;
    LongHashSet all = kept;
    kept = new LongHashSet(2 * MAX_KEPT);
    all.forEachLong(
        hash -> {
          if (Long.numberOfTrailingZeros(hash) >= zeros) {
            kept.add(hash);
          }
        });
  }
}
