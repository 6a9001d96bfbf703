package io.busbar.ml.internal.data;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * An origin that is subtracted from every row. A sum of products loses the leading digits that its
 * terms share, so columns far from zero are shifted near zero first. All other columns are left
 * alone, and stay sparse.
 *
 * @param columns the features to shift, in ascending order
 * @param values the amount to subtract from each of these
 * @param label the amount to subtract from the label
 */
public record ColumnShift(int[] columns, double[] values, double label) implements Serializable {
  public static final ColumnShift ZERO = new ColumnShift(new int[0], new double[0], 0);

  /** {@code point} has an amount for each feature, and then one for the label. */
  public static ColumnShift of(double[] point) {
    int width = point.length - 1;
    var shifted = IntStream.builder();
    for (int j = 0; j < width; j++) {
      if (point[j] != 0) {
        shifted.add(j);
      }
    }
    int[] columns = shifted.build().toArray();
    return new ColumnShift(
        columns, IntStream.of(columns).mapToDouble(j -> point[j]).toArray(), point[width]);
  }

  public boolean isSameAs(ColumnShift other) {
    return Arrays.equals(columns, other.columns)
        && Arrays.equals(values, other.values)
        && label == other.label;
  }

  /** Returns the dot product of this origin with the weights that start at index {@code from}. */
  public double dot(double[] weights, int from) {
    double sum = 0;
    for (int i = 0; i < columns.length; i++) {
      sum += values[i] * weights[from + columns[i]];
    }
    return sum;
  }

  /** Returns the rows minus this origin. Each block is valid only until the next is requested. */
  public Iterable<RowBlock> shift(Iterable<RowBlock> blocks) {
    return columns.length == 0 && label == 0
        ? blocks
        : () -> new ShiftedBlocks(blocks.iterator(), this);
  }
}
