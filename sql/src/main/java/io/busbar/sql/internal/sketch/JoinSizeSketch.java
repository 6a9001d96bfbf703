package io.busbar.sql.internal.sketch;

import io.busbar.sql.internal.key.KeyHash;
import java.util.Arrays;
import org.apache.spark.util.AccumulatorV2;

/**
 * A count sketch of a shuffle's keys (after Alon, Matias and Szegedy), which estimates the size of
 * a join.
 *
 * <p>Each row adds 1 or -1 to one counter, both chosen by its key. The inner product of two
 * sketches then estimates how many pairs of rows have equal keys. The sketch is a sum, so it does
 * not depend on the order of rows or tasks.
 */
public final class JoinSizeSketch extends AccumulatorV2<Long, Object> {
  private static final long serialVersionUID = 1;

  /**
   * With 1,024 counters, the error is about 1/32 of the size that the sides would have if joined
   * with themselves.
   */
  private static final int INDEX_BITS = 10;

  private final long[] counterLabels = new long[1 << INDEX_BITS];
  private long rows;

  public void addKey(long keyHash) {
    long hash = KeyHash.mix(keyHash);
    counterLabels[(int) (hash >>> -INDEX_BITS)] += (hash << INDEX_BITS >> 63) | 1;
    rows++;
  }

  /** Counts a row whose key matches nothing. */
  public void addNull() {
    rows++;
  }

  /**
   * Estimates the pairs of rows with equal keys in a join of two inputs, divided by the rows of
   * both inputs.
   */
  public double pairsPerRow(JoinSizeSketch other) {
    double pairs = 0;
    for (int i = 0; i < counterLabels.length; i++) {
      pairs += (double) counterLabels[i] * other.counterLabels[i];
    }
    return pairs / Math.max(1, rows + other.rows);
  }

  @Override
  public void add(Long keyHash) {
    addKey(keyHash);
  }

  @Override
  public void merge(AccumulatorV2<Long, Object> task) {
    var other = (JoinSizeSketch) task;
    Arrays.setAll(counterLabels, i -> counterLabels[i] + other.counterLabels[i]);
    rows += other.rows;
  }

  @Override
  public boolean isZero() {
    return rows == 0;
  }

  @Override
  public AccumulatorV2<Long, Object> copy() {
    var copy = new JoinSizeSketch();
    copy.merge(this);
    return copy;
  }

  @Override
  public void reset() {
    Arrays.fill(counterLabels, 0);
    rows = 0;
  }

  @Override
  public Object value() {
    return rows;
  }
}
