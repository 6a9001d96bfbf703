package io.busbar.sql.internal.rules.filter;

import io.busbar.sql.internal.rules.plan.KeyCodes;
import java.io.Serializable;
import java.util.Optional;
import org.roaringbitmap.RoaringBitmap;

/**
 * Tells which codes a set may hold, and never denies one that it does. It has a bit for each folded
 * code where they are dense. Otherwise it is a Bloom filter that keeps a code's bits in one word.
 */
final class KeyFilter {
  /**
   * All of a filter but its bits.
   *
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

  /** Returns nothing if no useful filter fits the limit. */
  static Optional<KeyFilter> of(KeySet keys, long limitBytes) {
    RoaringBitmap folded = keys.folded();
    long count = folded.getLongCardinality();
    long span = count == 0 ? 0 : Integer.toUnsignedLong(folded.last() - folded.first()) + 1;
    long limitBits = limitBytes * Byte.SIZE;
    if (span <= Math.min(limitBits, Math.max(DENSE_BITS_ANYWAY, count * DENSE_BITS_PER_KEY))) {
      return Optional.of(of(keys, true, span));
    }
    return count * MIN_BLOOM_BITS > limitBits
        ? Optional.empty()
        : Optional.of(of(keys, false, Math.min(limitBits, count * BLOOM_BITS)));
  }

  private static KeyFilter of(KeySet keys, boolean exact, long bits) {
    RoaringBitmap folded = keys.folded();
    var shape =
        new Shape(
            keys.least(),
            keys.greatest(),
            folded.getLongCardinality(),
            exact,
            folded.isEmpty() ? 0 : folded.first());
    var filter = new KeyFilter(shape, new long[(int) ((bits + Long.SIZE - 1) / Long.SIZE)]);
    folded.forEach((org.roaringbitmap.IntConsumer) filter::put);
    return filter;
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
