package io.busbar.sql.internal.sketch;

import org.agrona.collections.LongHashSet;

/**
 * Estimates how many keys are distinct, in bounded memory. It keeps the hashes that end in enough
 * zeros, and asks for one more zero whenever it has too many.
 */
public final class DistinctCountSketch {
  /** Gives an error of about 2%. */
  private static final int MAX_SAMPLE_SIZE = 4096;

  private LongHashSet sample = new LongHashSet();
  private int level;
  private long repeats;

  /** Takes a hash whose bits are evenly spread. */
  public void add(long hash) {
    if (Long.numberOfTrailingZeros(hash) < level) {
      return;
    }
    if (!sample.add(hash)) {
      repeats += 1L << level;
    } else if (sample.size() > MAX_SAMPLE_SIZE) {
      halveSample();
    }
  }

  /** Estimates how many rows had a key that was seen before. It is 0 if none had. */
  public long repeats() {
    return repeats;
  }

  public long estimate() {
    return (long) sample.size() << level;
  }

  private void halveSample() {
    level++;
    LongHashSet all = sample;
    sample = new LongHashSet(2 * MAX_SAMPLE_SIZE);
    all.forEachLong(
        hash -> {
          if (Long.numberOfTrailingZeros(hash) >= level) {
            sample.add(hash);
          }
        });
  }
}
