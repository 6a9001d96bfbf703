package io.busbar.sql.internal.filter;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.sketch.DistinctCountSketch;
import java.io.Serializable;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.function.LongPredicate;

/**
 * An approximate set of a join's key hashes, with false positives but never a false negative.
 *
 * <p>A hash is first compared with the minimum and the maximum, and then {@linkplain KeySet#fold
 * folded} to 32 bits. If the folded hashes are dense, the filter is a bitmap over their range.
 * Otherwise it is a blocked Bloom filter, in which the four bits of a key lie in one 64-bit word,
 * so that a lookup is one memory access.
 */
public final class RuntimeFilter {

  /**
   * Everything about a filter except its bits. EXPLAIN prints it.
   *
   * @param min the least key hash, before folding
   * @param max the greatest key hash, before folding
   * @param count the number of distinct folded hashes: exact up to 4,096, and within a few percent
   *     beyond that
   * @param firstBit the folded hash that a bitmap's first bit stands for
   */
  public record Summary(long min, long max, long count, boolean isBitmap, int firstBit)
      implements Serializable {
    @Override
    public String toString() {
      return (isBitmap ? "bitmap of " : "Bloom filter of ") + count + " keys";
    }
  }

  /** Bits for each key, which give about 0.5% false positives. */
  private static final int BLOOM_BITS = 16;

  /** The fewest bits for each key when the limit is tight, which give about 3% false positives. */
  private static final int MIN_BLOOM_BITS = 8;

  /** A lookup in a bitmap is cheaper, so a bitmap is used up to this many bits for each key. */
  private static final int DENSE_BITS_PER_KEY = 64;

  /** A bitmap is also used up to this size, however few keys it has. */
  private static final long DENSE_BITS_ANYWAY = 1 << 21;

  private final Summary summary;
  private final long[] words;

  RuntimeFilter(Summary summary, long[] words) {
    this.summary = summary;
    this.words = words;
  }

  /**
   * Builds a filter of the union of some sets. Returns nothing if no useful filter fits the limit,
   * or if its memory is refused.
   *
   * @param sets at least one
   * @param acquire reserves a number of bytes for the filter, or returns false
   */
  static Optional<RuntimeFilter> of(List<KeySet> sets, long limitBytes, LongPredicate acquire) {
    var distinct = new DistinctCountSketch();
    var folded = new LongSummaryStatistics();
    forEachKey(
        sets,
        key -> {
          distinct.add(KeyHash.mix(key));
          folded.accept(Integer.toUnsignedLong(key));
        });
    long count = distinct.estimate();
    long span = count == 0 ? 0 : folded.getMax() - folded.getMin() + 1;
    long limitBits = limitBytes * Byte.SIZE;
    boolean isBitmap =
        span <= Math.min(limitBits, Math.max(DENSE_BITS_ANYWAY, count * DENSE_BITS_PER_KEY));
    long bits = isBitmap ? span : Math.min(limitBits, count * BLOOM_BITS);
    if ((!isBitmap && count * MIN_BLOOM_BITS > limitBits) || !acquire.test(bits / Byte.SIZE)) {
      return Optional.empty();
    }
    var summary =
        new Summary(
            sets.stream().mapToLong(KeySet::min).min().orElseThrow(),
            sets.stream().mapToLong(KeySet::max).max().orElseThrow(),
            count,
            isBitmap,
            (int) folded.getMin());
    var filter = new RuntimeFilter(summary, new long[(int) ((bits + Long.SIZE - 1) / Long.SIZE)]);
    forEachKey(sets, filter::put);
    return Optional.of(filter);
  }

  private static void forEachKey(List<KeySet> sets, IntConsumer action) {
    sets.forEach(set -> set.forEachFolded(action));
  }

  boolean mightContain(long keyHash) {
    if (keyHash < summary.min || keyHash > summary.max) {
      return false;
    }
    int folded = KeySet.fold(keyHash);
    if (summary.isBitmap) {
      int bit = folded - summary.firstBit;
      return bit >>> 6 < words.length && (words[bit >>> 6] & (1L << bit)) != 0;
    }
    long hash = KeyHash.mix(folded);
    long bits = bitsOf(hash);
    return (words[wordOf(hash)] & bits) == bits;
  }

  Summary summary() {
    return summary;
  }

  long[] words() {
    return words;
  }

  private void put(int folded) {
    if (summary.isBitmap) {
      words[(folded - summary.firstBit) >>> 6] |= 1L << (folded - summary.firstBit);
    } else {
      long hash = KeyHash.mix(folded);
      words[wordOf(hash)] |= bitsOf(hash);
    }
  }

  private int wordOf(long hash) {
    return (int) (((hash >>> 32) * words.length) >>> 32);
  }

  private static long bitsOf(long hash) {
    return 1L << (hash >>> 8) | 1L << (hash >>> 14) | 1L << (hash >>> 20) | 1L << (hash >>> 26);
  }
}
