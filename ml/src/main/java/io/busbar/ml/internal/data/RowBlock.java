package io.busbar.ml.internal.data;

import java.util.Arrays;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.SparseMatrix;

/**
 * A row-major view of an {@link InstanceBlock}, dense or in CSR form. Row r has the values from
 * {@code start(r)} up to {@code start(r + 1)}.
 *
 * @param width the number of features
 * @param weights empty if all are 1
 * @param starts empty if the block is dense
 * @param columns the column of each value; empty if the block is dense
 * @param values only the first {@link #size} are valid
 */
public record RowBlock(
    int width, double[] labels, double[] weights, int[] starts, int[] columns, double[] values) {
  private static final int[] NONE = {};

  public static RowBlock of(InstanceBlock block) {
    int width = block.numFeatures();
    return block.matrix() instanceof SparseMatrix sparse
        ? new RowBlock(
            width,
            block.labels(),
            block.weights(),
            sparse.colPtrs(),
            sparse.rowIndices(),
            sparse.values())
        : new RowBlock(
            width,
            block.labels(),
            block.weights(),
            NONE,
            NONE,
            ((DenseMatrix) block.matrix()).values());
  }

  public int rows() {
    return labels.length;
  }

  /** Returns how many values the rows store. */
  public int size() {
    return start(rows());
  }

  public boolean isDense() {
    return starts.length == 0;
  }

  public double weight(int row) {
    return weights.length == 0 ? 1 : weights[row];
  }

  public int start(int row) {
    return isDense() ? row * width : starts[row];
  }

  /** Returns the column of {@code values[at]}, which must belong to that row. */
  public int column(int row, int at) {
    return isDense() ? at - row * width : columns[at];
  }

  /** Writes a row, with its zeros, to {@code target} from {@code offset} on. */
  public void copyRow(int row, double[] target, int offset) {
    if (isDense()) {
      System.arraycopy(values, row * width, target, offset, width);
      return;
    }
    Arrays.fill(target, offset, offset + width, 0);
    for (int at = starts[row]; at < starts[row + 1]; at++) {
      target[offset + columns[at]] = values[at];
    }
  }

  public double[] row(int row) {
    double[] copy = new double[width];
    copyRow(row, copy, 0);
    return copy;
  }
}
