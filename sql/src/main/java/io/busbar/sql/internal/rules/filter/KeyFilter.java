package io.busbar.sql.internal.rules.filter;

import io.busbar.sql.internal.rules.plan.DistinctKeys;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import java.io.Serializable;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.function.LongPredicate;
import org.roaringbitmap.IntConsumer;

/**
 * Tells which codes a set may hold, and never denies one that it does. It has a bit for each folded
 * code where they are dense. Otherwise it is a Bloom filter that keeps a code's bits in one word.
 */
final class KeyFilter {
  /**
   * All of a filter but its bits.
   *
   * @param count exact up to 4,096, and beyond that within a few percent
   * @param first the folded code that an exact filter's first bit stands for
   */
  record Shape(long least, long greatest, long count, boolean exact, int first)
      implements Serializable {
    @Override
    public String toString() {
      return (exact ? "bitmap of " : "Bloom filter of ") + count + " keys";
    }
  }

  /** Lets about 0.5% of other codes through; the minimum, 3%. */
  private static final int BLOOM_BITS = 16;

  private static final int MIN_BLOOM_BITS = 8;

  /** A bitmap is the cheaper to ask, so it is taken up to these sizes. */
  private static final int DENSE_BITS_PER_KEY = 64;

  private static final long DENSE_BITS_ANYWAY = 1 << 21;

  private final Shape shape;
  private final long[] words;

  KeyFilter(Shape shape, long[] words) {
    this.shape = shape;
    this.words = words;
  }

  /**
   * Returns nothing if no useful filter fits the limit, or if its memory is refused.
   *
   * @param sets at least one
   */
  static Optional<KeyFilter> of(List<KeySet> sets, long limitBytes, LongPredicate acquire) {
    var distinct = new DistinctKeys();
    var folded = new LongSummaryStatistics();
    forEachKey(
        sets,
        key -> {
          distinct.add(KeyCodes.spread(key));
          folded.accept(Integer.toUnsignedLong(key));
        });
    long count = distinct.estimate();
    long span = count == 0 ? 0 : folded.getMax() - folded.getMin() + 1;
    long limitBits = limitBytes * Byte.SIZE;
    boolean exact =
        span <= Math.min(limitBits, Math.max(DENSE_BITS_ANYWAY, count * DENSE_BITS_PER_KEY));
    long bits = exact ? span : Math.min(limitBits, count * BLOOM_BITS);
    if ((!exact && count * MIN_BLOOM_BITS > limitBits) || !acquire.test(bits / Byte.SIZE)) {
      return Optional.empty();
    }
    var shape =
        new Shape(
            sets.stream().mapToLong(KeySet::least).min().orElseThrow(),
            sets.stream().mapToLong(KeySet::greatest).max().orElseThrow(),
            count,
            exact,
            (int) folded.getMin());
    var filter = new KeyFilter(shape, new long[(int) ((bits + Long.SIZE - 1) / Long.SIZE)]);
    forEachKey(sets, filter::put);
    return Optional.of(filter);
  }

  private static void forEachKey(List<KeySet> sets, IntConsumer action) {
    sets.forEach(set -> set.folded().forEach(action));
  }

  boolean mayHold(long code) {
    if (code < shape.least || code > shape.greatest) {
      return false;
    }
    int folded = KeySet.fold(code);
    if (shape.exact) {
      int bit = folded - shape.first;
      return bit >>> 6 < words.length && (words[bit >>> 6] & (1L << bit)) != 0;
    }
    long hash = KeyCodes.spread(folded);
    long bits = bitsOf(hash);
    return (words[wordOf(hash)] & bits) == bits;
  }

  Shape shape() {
    return shape;
  }

  long[] words() {
    return words;
  }

  private void put(int folded) {
    if (shape.exact) {
      words[(folded - shape.first) >>> 6] |= 1L << (folded - shape.first);
    } else {
      long hash = KeyCodes.spread(folded);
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
