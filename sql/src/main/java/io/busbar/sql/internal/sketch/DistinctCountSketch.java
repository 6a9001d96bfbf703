package io.busbar.sql.internal.sketch;

import org.agrona.collections.LongHashSet;

/**
 * Estimates the number of distinct keys in bounded memory, by adaptive sampling. It keeps the
 * hashes that end in at least {@code level} zero bits, and raises the level whenever the sample
 * grows too large. So each hash in the sample stands for 2^level keys.
 */
public final class DistinctCountSketch {
  /** Gives an error of about 2%. */
  private static final int MAX_SAMPLE_SIZE = 4096;

  private LongHashSet sample = new LongHashSet();
  private int level;
  private long repeats;

  /** Adds a key by its hash, whose bits must be uniformly distributed. */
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

  /** Estimates how many rows had a key that was seen before. It is exactly 0 if none had. */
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
