package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * Cuts a sort key into ranges with about as many rows each, by a sample. The same rows in the same
 * order give the same ranges.
 */
public final class KeyRanges implements Serializable {
  private static final long serialVersionUID = 1;

  private static final int SAMPLES_PER_RANGE = 100;

  /** Bounds the sample's size. Keys that differ only further on fall in one range. */
  private static final int MAX_KEY_BYTES = 256;

  private final SortKey key;
  private final boolean keepsTies;

  /** The least key of each range but the first. */
  private final byte[][] bounds;

  /** A key that stands for {@code rows} rows. */
  private record Sample(byte[] key, double rows) {}

  private KeyRanges(SortKey key, boolean keepsTies, byte[][] bounds) {
    this.key = key;
    this.keepsTies = keepsTies;
    this.bounds = bounds;
  }

  /**
   * Runs a job that samples some rows.
   *
   * @param keepsTies whether equal keys must be in one range. Otherwise the index of a row's input
   *     partition counts as a last column.
   */
  public static KeyRanges sample(RDD<InternalRow> rows, SortKey key, boolean keepsTies, int count) {
    var whole = new KeyRanges(key, keepsTies, new byte[0][]);
    int size = SAMPLES_PER_RANGE * (1 + count / Math.max(1, rows.getNumPartitions()));
    List<Sample> samples = new ArrayList<>();
    for (byte[] sample :
        rows.toJavaRDD()
            .mapPartitionsWithIndex(
                (source, all) -> whole.reservoir(source, all, size).iterator(), false)
            .collect()) {
      samples.add(
          new Sample(
              Arrays.copyOfRange(sample, Double.BYTES, sample.length),
              ByteBuffer.wrap(sample).getDouble()));
    }
    samples.sort((one, other) -> Arrays.compareUnsigned(one.key, other.key));
    double share = samples.stream().mapToDouble(Sample::rows).sum() / count;
    List<byte[]> bounds = new ArrayList<>();
    double before = 0;
    for (Sample sample : samples) {
      if (before >= share * (bounds.size() + 1) && bounds.size() + 1 < count) {
        bounds.add(sample.key);
      }
      before += sample.rows;
    }
    return new KeyRanges(key, keepsTies, bounds.toArray(byte[][]::new));
  }

  /** Returns the function that gives the range of each row of an input partition. */
  public ToIntFunction<UnsafeRow> finder(int source) {
    Function<UnsafeRow, NormalizedKey> keyOf = encoder(source);
    return row -> {
      NormalizedKey own = keyOf.apply(row);
      int low = 0;
      for (int high = bounds.length; low < high; ) {
        int middle = (low + high) >>> 1;
        byte[] bound = bounds[middle];
        if (Arrays.compareUnsigned(own.bytes(), 0, own.length(), bound, 0, bound.length) < 0) {
          high = middle;
        } else {
          low = middle + 1;
        }
      }
      return low;
    };
  }

  /**
   * Returns sampled keys, each behind its weight. They are bytes, since Kryo may refuse other
   * classes.
   */
  private List<byte[]> reservoir(int source, java.util.Iterator<InternalRow> rows, int size) {
    Function<UnsafeRow, NormalizedKey> keyOf = encoder(source);
    var random = new SplittableRandom(source);
    var kept = new byte[size][];
    long seen = 0;
    for (; rows.hasNext(); seen++) {
      var row = (UnsafeRow) rows.next();
      long slot = seen < size ? seen : random.nextLong(seen + 1);
      if (slot < size) {
        NormalizedKey own = keyOf.apply(row);
        int length = Math.min(own.length(), MAX_KEY_BYTES);
        kept[(int) slot] =
            ByteBuffer.allocate(Double.BYTES + length)
                .put(Double.BYTES, own.bytes(), 0, length)
                .array();
      }
    }
    List<byte[]> samples = Arrays.asList(kept).subList(0, (int) Math.min(size, seen));
    for (byte[] sample : samples) {
      ByteBuffer.wrap(sample).putDouble((double) seen / samples.size());
    }
    return samples;
  }

  private Function<UnsafeRow, NormalizedKey> encoder(int source) {
    UnaryOperator<UnsafeRow> columns = key.newReader();
    var encoded = new NormalizedKey(key.columns());
    return row -> {
      encoded.encode(columns.apply(row));
      if (!keepsTies) {
        encoded.append(source, Integer.BYTES);
      }
      return encoded;
    };
  }
}
