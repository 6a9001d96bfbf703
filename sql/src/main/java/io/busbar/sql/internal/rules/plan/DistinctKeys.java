package io.busbar.sql.internal.rules.plan;

import org.agrona.collections.LongHashSet;

/**
 * Estimates how many keys are distinct, in bounded memory. It keeps the hashes that end in enough
 * zeros, and asks for one more zero whenever it has too many.
 */
public final class DistinctKeys {
  /** Gives an error of about 2%. */
  private static final int MAX_KEPT = 4096;

  private LongHashSet kept = new LongHashSet();
  private int zeros;
  private long repeats;

  /** Takes a hash whose bits are evenly spread. */
  public void add(long hash) {
    if (Long.numberOfTrailingZeros(hash) < zeros) {
      return;
    }
    if (!kept.add(hash)) {
      repeats += 1L << zeros;
    } else if (kept.size() > MAX_KEPT) {
      thinOut();
    }
  }

  /** Estimates how many rows had a key that was seen before. It is 0 if none had. */
  public long repeats() {
    return repeats;
  }

  public long estimate() {
    return (long) kept.size() << zeros;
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
