package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;
import java.util.Arrays;

/**
 * The products of {@link BlockProducts}, for sparse rows and a model too large for the CPU's cache.
 * A column's weights and gradients are interleaved, so a value costs one cache miss, and not two
 * for each output.
 */
final class WideSparseProducts {
  private static final int MIN_WEIGHTS = 1 << 16;
  private static final int MAX_WEIGHTS = 1 << 29;

  private final int outputs;
  private final int width;

  /** For each column and output, the weight and then its gradient. */
  private final double[] cells;

  private final double[] offsets;
  private double[] gathered = {};

  WideSparseProducts(int outputs, int width, double[] point) {
    this.outputs = outputs;
    this.width = width;
    offsets = Arrays.copyOfRange(point, outputs * width, outputs * (width + 1));
    cells = new double[2 * outputs * width];
    for (int k = 0; k < outputs; k++) {
      for (int j = 0; j < width; j++) {
        cells[2 * (j * outputs + k)] = point[k * width + j];
      }
    }
  }

  static boolean appliesTo(int outputs, RowBlock block) {
    long weights = (long) outputs * block.width();
    return !block.isDense() && weights >= MIN_WEIGHTS && weights <= MAX_WEIGHTS;
  }

  void score(RowBlock block, int first, int rows, double[] scores) {
    double[] values = block.values();
    int[] columns = block.columns();
    int stride = 2 * outputs;
    int from = block.start(first);
    int count = block.start(first + rows) - from;
    gathered = gathered.length < count ? new double[count] : gathered;
    for (int k = 0; k < outputs; k++) {
      // A loop that only loads lets the CPU overlap the most cache misses.
      for (int i = 0; i < count; i++) {
        gathered[i] = cells[columns[from + i] * stride + 2 * k];
      }
      for (int r = 0; r < rows; r++) {
        double score = 0;
        for (int at = block.start(first + r), end = block.start(first + r + 1); at < end; at++) {
          score += values[at] * gathered[at - from];
        }
        scores[r * outputs + k] = score + offsets[k];
      }
    }
  }

  void accumulate(RowBlock block, int first, int rows, double[] scores) {
    double[] values = block.values();
    int[] columns = block.columns();
    int stride = 2 * outputs;
    for (int r = 0; r < rows; r++) {
      int end = block.start(first + r + 1);
      for (int k = 0; k < outputs; k++) {
        double factor = scores[r * outputs + k];
        for (int at = block.start(first + r); at < end; at++) {
          cells[columns[at] * stride + 2 * k + 1] += factor * values[at];
        }
      }
    }
  }

  /** Adds the accumulated gradient to {@code sum}. */
  void addTo(double[] sum) {
    for (int k = 0; k < outputs; k++) {
      for (int j = 0; j < width; j++) {
        sum[k * width + j] += cells[2 * (j * outputs + k) + 1];
      }
    }
  }
}
