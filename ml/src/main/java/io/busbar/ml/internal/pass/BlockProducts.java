package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;

/**
 * The two matrix products of a linear model's pass: rows times weights, which gives the scores
 * (MLlib's margins), and transposed rows times derivatives, which gives the gradient. They take a
 * slice of a block at a time, so that the second finds the rows still in the CPU's cache. Not
 * thread-safe.
 *
 * <p>A point starts with a weight vector for each output, followed by an offset for each. A
 * multinomial model has an output for each class, and other linear models have one.
 */
final class BlockProducts {
  private static final int SLICE_VALUES = 16 << 10;
  private static final int MIN_SLICE_ROWS = 8;

  private final dev.ludovic.netlib.blas.BLAS blas =
      org.apache.spark.ml.linalg.BLAS$.MODULE$.nativeBLAS();
  private final int outputs;
  private final int width;

  /** Row r's score for output k is at {@code r * outputs + k}. */
  final double[] scores;

  private final double[] column;
  private final int sliceRows;

  BlockProducts(int outputs, int width) {
    this.outputs = outputs;
    this.width = width;
    sliceRows = Math.max(MIN_SLICE_ROWS, SLICE_VALUES / Math.max(width, outputs) / 4 * 4);
    scores = new double[sliceRows * outputs];
    column = new double[sliceRows];
  }

  /** Returns the number of rows in the slice that starts at row {@code first}. */
  int sliceAt(RowBlock block, int first) {
    return Math.min(sliceRows, block.rows() - first);
  }

  /**
   * Sets each score to the dot product of its row and its output's weights, plus that output's
   * offset.
   */
  void score(RowBlock block, int first, int rows, double[] point) {
    for (int k = 0; k < outputs; k++) {
      if (block.isDense()) {
        blas.dgemv(
            "T",
            width,
            rows,
            1,
            block.values(),
            first * width,
            width,
            point,
            k * width,
            1,
            0,
            column,
            0,
            1);
      } else {
        for (int r = 0; r < rows; r++) {
          column[r] = sparseDot(block, first + r, point, k * width);
        }
      }
      for (int r = 0; r < rows; r++) {
        scores[r * outputs + k] = column[r] + point[outputs * width + k];
      }
    }
  }

  /** Adds each row, times its score, to each output's vector in {@code sum}. */
  void accumulate(RowBlock block, int first, int rows, double[] sum) {
    for (int k = 0; k < outputs; k++) {
      for (int r = 0; r < rows; r++) {
        column[r] = scores[r * outputs + k];
      }
      if (block.isDense()) {
        blas.dgemv(
            "N",
            width,
            rows,
            1,
            block.values(),
            first * width,
            width,
            column,
            0,
            1,
            1,
            sum,
            k * width,
            1);
      } else {
        for (int r = 0; r < rows; r++) {
          addSparse(block, first + r, column[r], sum, k * width);
        }
      }
    }
  }

  private static void addSparse(RowBlock block, int row, double factor, double[] sum, int offset) {
    if (factor == 0) {
      return;
    }
    double[] values = block.values();
    int[] columns = block.columns();
    for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
      sum[offset + columns[at]] += factor * values[at];
    }
  }

  /** Uses four accumulators, so that an addition need not wait for the one before. */
  private static double sparseDot(RowBlock block, int row, double[] point, int offset) {
    double[] values = block.values();
    int[] columns = block.columns();
    double a = 0;
    double b = 0;
    double c = 0;
    double d = 0;
    int at = block.start(row);
    int end = block.start(row + 1);
    for (; at < end - 3; at += 4) {
      a += values[at] * point[offset + columns[at]];
      b += values[at + 1] * point[offset + columns[at + 1]];
      c += values[at + 2] * point[offset + columns[at + 2]];
      d += values[at + 3] * point[offset + columns[at + 3]];
    }
    for (; at < end; at++) {
      a += values[at] * point[offset + columns[at]];
    }
    return (a + b) + (c + d);
  }
}
