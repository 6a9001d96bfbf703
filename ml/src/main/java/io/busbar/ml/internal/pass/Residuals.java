package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.DeviceSums;
import io.busbar.ml.internal.loop.Pass;

/**
 * The pass that sums a linear model's residuals, for its training summary. The point is the model's
 * weights and its intercept. All sums but the first are weighted. {@code ml.cu} has them in the
 * same order.
 *
 * @param centre what is subtracted from labels and predictions before they are summed
 */
public record Residuals(int width, double centre) implements Pass {
  /** The number of rows with nonzero weight. */
  public static final int ROWS = 0;

  public static final int WEIGHTS = 1;
  public static final int LABELS = 2;
  public static final int SQUARED_LABELS = 3;
  public static final int PREDICTIONS = 4;
  public static final int SQUARED_PREDICTIONS = 5;
  public static final int SQUARED_ERRORS = 6;
  public static final int ABSOLUTE_ERRORS = 7;

  @Override
  public int length() {
    return ABSOLUTE_ERRORS + 1;
  }

  @Override
  public void sum(Iterable<RowBlock> blocks, double[] point, double[] sum) {
    var products = new BlockProducts(1, width);
    for (RowBlock block : blocks) {
      for (int first = 0, rows; (rows = products.sliceAt(block, first)) > 0; first += rows) {
        products.score(block, first, rows, point);
        for (int r = 0; r < rows; r++) {
          if (block.weight(first + r) > 0) {
            add(block.weight(first + r), block.labels()[first + r], products.scores[r], sum);
          }
        }
      }
    }
  }

  @Override
  public Buffer sum(DeviceRows rows, double[] point) {
    return new DeviceSums(rows, ColumnShift.ZERO, length()).residuals(point, centre);
  }

  private void add(double weight, double label, double prediction, double[] sum) {
    double y = label - centre;
    double p = prediction - centre;
    double error = label - prediction;
    sum[ROWS]++;
    sum[WEIGHTS] += weight * weight;
    sum[LABELS] += weight * y;
    sum[SQUARED_LABELS] += weight * y * y;
    sum[PREDICTIONS] += weight * p;
    sum[SQUARED_PREDICTIONS] += weight * p * p;
    sum[SQUARED_ERRORS] += weight * error * error;
    sum[ABSOLUTE_ERRORS] += weight * Math.abs(error);
  }
}
