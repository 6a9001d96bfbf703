package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.loop.RowSelector;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Detects a column whose variance comes from zeros in rows of tiny weight. MLlib computes the
 * weight of a column's zeros by subtraction, loses it to rounding, and so leaves that column out of
 * the model.
 *
 * @param columns the columns that hardly vary. For each, the point has the row weight above which a
 *     zero matters.
 */
record NegligibleZerosCheck(int[] columns) implements RowSelector {
  /** Zeros with a larger share of the total weight keep a few digits in MLlib. */
  private static final double TINY_WEIGHT_SHARE = 0x1p-40;

  private static final double NEGLIGIBLE = 0x1p-10;

  /** Makes a pass over the rows only if they are weighted and some column hardly varies. */
  static boolean findsAny(TrainingData rows, InputSummary inputSummary, Moments moments) {
    if (!inputSummary.weighted()) {
      return false;
    }
    // If a column varies only by its zeros, this is their total weight.
    double[] weights = new double[inputSummary.width()];
    Arrays.setAll(weights, j -> moments.squaredDeviations()[j] / moments.mean(j) / moments.mean(j));
    int[] columns =
        IntStream.range(0, weights.length)
            .filter(j -> weights[j] > 0 && weights[j] < TINY_WEIGHT_SHARE * moments.weight())
            .toArray();
    double[] limits =
        IntStream.of(columns)
            .mapToDouble(j -> NEGLIGIBLE * weights[j] / inputSummary.totalRows())
            .toArray();
    return columns.length > 0 && !rows.select(new NegligibleZerosCheck(columns), limits).isEmpty();
  }

  /** Selects the partition's first row that has such a zero. */
  @Override
  public List<double[]> pick(BlockPartition part, double[] limits, @Nullable DeviceRows device) {
    for (RowBlock block : part.blocks()) {
      for (int row = 0; row < block.rows(); row++) {
        for (int i = 0; i < columns.length; i++) {
          if (block.weight(row) > limits[i] && isZero(block, row, columns[i])) {
            return List.of(block.row(row));
          }
        }
      }
    }
    return List.of();
  }

  private static boolean isZero(RowBlock block, int row, int column) {
    return block.isDense()
        ? block.values()[block.start(row) + column] == 0
        : Arrays.binarySearch(block.columns(), block.start(row), block.start(row + 1), column) < 0;
  }
}
