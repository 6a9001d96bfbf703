package io.busbar.ml.internal.data;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A point that rows are measured from. A sum of products loses the digits that its terms share, so
 * a column far from zero is moved near it first. All other columns stay, and keep their zeros.
 *
 * @param columns the features that move, in rising order
 * @param values what is taken from each of these
 * @param label what is taken from the label
 */
public record ColumnShift(int[] columns, double[] values, double label) implements Serializable {
  public static final ColumnShift ZERO = new ColumnShift(new int[0], new double[0], 0);

  /** Takes a value for each feature, and then one for the label. */
  public static ColumnShift of(double[] point) {
    int width = point.length - 1;
    int[] columns = IntStream.range(0, width).filter(j -> point[j] != 0).toArray();
    return new ColumnShift(
        columns, IntStream.of(columns).mapToDouble(j -> point[j]).toArray(), point[width]);
  }

  public boolean isSameAs(ColumnShift other) {
    return Arrays.equals(columns, other.columns)
        && Arrays.equals(values, other.values)
        && label == other.label;
  }

  /** Returns this point times the weights from {@code from} on. */
  public double dot(double[] weights, int from) {
    double sum = 0;
    for (int i = 0; i < columns.length; i++) {
      sum += values[i] * weights[from + columns[i]];
    }
    return sum;
  }

  /** Returns the rows less this point. Each block is valid until the next is taken. */
  public Iterable<RowBlock> shift(Iterable<RowBlock> blocks) {
    return columns.length == 0 && label == 0
        ? blocks
        : () -> new ShiftedBlocks(blocks.iterator(), this);
  }
}
