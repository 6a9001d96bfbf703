package io.busbar.sql.internal.rules.join;

import io.busbar.sql.internal.rules.plan.KeyCodes;
import java.util.Arrays;
import org.apache.spark.util.AccumulatorV2;

/**
 * A count sketch of an exchange's keys (Alon, Matias and Szegedy). Each key adds 1 or -1 to one
 * counter, so the inner product of two sketches estimates how many pairs of rows have equal keys.
 * The sketch is a sum, and so does not depend on the order of rows or tasks.
 */
final class KeySketch extends AccumulatorV2<Long, Object> {
  private static final long serialVersionUID = 1;

  /** The error is about a 32nd of the pairs that each side would give with itself. */
  private static final int INDEX_BITS = 10;

  private final long[] counters = new long[1 << INDEX_BITS];
  private long rows;

  void addKey(long code) {
    long hash = KeyCodes.spread(code);
    counters[(int) (hash >>> -INDEX_BITS)] += (hash << INDEX_BITS >> 63) | 1;
    rows++;
  }

  /** Counts a row whose key matches nothing. */
  void addNull() {
    rows++;
  }

  /**
   * Returns the pairs with equal keys that a join of both would see, for each row that it reads.
   */
  double pairsPerRow(KeySketch other) {
    double pairs = 0;
    for (int i = 0; i < counters.length; i++) {
      pairs += (double) counters[i] * other.counters[i];
    }
    return pairs / Math.max(1, rows + other.rows);
  }

  @Override
  public void add(Long code) {
    addKey(code);
  }

  @Override
  public void merge(AccumulatorV2<Long, Object> task) {
    var other = (KeySketch) task;
    Arrays.setAll(counters, i -> counters[i] + other.counters[i]);
    rows += other.rows;
  }

  @Override
  public boolean isZero() {
    return rows == 0;
  }

  @Override
  public AccumulatorV2<Long, Object> copy() {
    var copy = new KeySketch();
    copy.merge(this);
    return copy;
  }

  @Override
  public void reset() {
    Arrays.fill(counters, 0);
    rows = 0;
  }

  @Override
  public Object value() {
    return rows;
  }
}
