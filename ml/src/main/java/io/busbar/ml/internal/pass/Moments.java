package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.loop.Rows;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * The weighted mean and spread of each feature, and after them of the label.
 *
 * @param deviations the weighted sum of squares about the mean
 * @param freedom what an unbiased variance divides that by
 */
public record Moments(double weight, double freedom, double[] mean, double[] deviations) {
  /**
   * Takes one pass. It sums each value's distance from that in one of the rows, so no digits are
   * lost far from the origin, and a constant feature has a deviation of exactly 0.
   */
  public static Moments of(Rows rows, Census census) {
    int size = census.width() + 1;
    double[] origin = Arrays.copyOf(NamedRows.fetch(rows, census.firstWeighted()).get(0), size);
    origin[size - 1] = census.firstLabel();
    double[] sum = rows.sum(new Sums(size), origin);
    double weight = sum[2 * size];
    double[] mean = new double[size];
    double[] deviations = new double[size];
    Arrays.setAll(mean, j -> origin[j] + sum[j] / weight);
    Arrays.setAll(deviations, j -> Math.max(0, sum[size + j] - sum[j] * sum[j] / weight));
    return new Moments(weight, weight - sum[2 * size + 1] / weight, mean, deviations);
  }

  /** Returns the unbiased standard deviations. */
  public double[] standardDeviations() {
    return DoubleStream.of(deviations)
        .map(sum -> freedom > 0 ? Math.sqrt(sum / freedom) : 0)
        .toArray();
  }

  /** Sums: the distances (size) | their squares (size) | weights | squared weights. */
  private record Sums(int size) implements Pass {
    @Override
    public int length() {
      return 2 * size + 2;
    }

    @Override
    public void sum(Iterable<Block> blocks, double[] origin, double[] sum) {
      int width = size - 1;
      int[] offOrigin = IntStream.range(0, width).filter(j -> origin[j] != 0).toArray();
      double[] spread = new double[width];
      double[] squares = new double[size];
      // Sparse rows add here, so that a value costs one cache miss and not two.
      double[] pairs = new double[2 * width];
      for (Block block : blocks) {
        for (int row = 0; row < block.rows(); row++) {
          double weight = block.weight(row);
          if (block.isDense() || offOrigin.length > width / 16) {
            block.copyRow(row, spread, 0);
            addDense(spread, origin, weight, sum, squares);
          } else {
            addSparse(block, row, origin, offOrigin, pairs);
          }
          add(width, block.labels()[row] - origin[width], weight, sum, squares);
          sum[2 * size] += weight;
          sum[2 * size + 1] += weight * weight;
        }
      }
      for (int j = 0; j < width; j++) {
        sum[j] += pairs[2 * j];
        squares[j] += pairs[2 * j + 1];
      }
      System.arraycopy(squares, 0, sum, size, size);
    }

    private static void addDense(
        double[] row, double[] origin, double weight, double[] sum, double[] squares) {
      for (int j = 0; j < row.length; j++) {
        add(j, row[j] - origin[j], weight, sum, squares);
      }
    }

    /** Visits the columns where the row or the origin is not zero. */
    private static void addSparse(
        Block block, int row, double[] origin, int[] offOrigin, double[] pairs) {
      int at = block.start(row);
      int end = block.start(row + 1);
      for (int other = 0; at < end || other < offOrigin.length; ) {
        int mine = at < end ? block.columns()[at] : Integer.MAX_VALUE;
        int theirs = other < offOrigin.length ? offOrigin[other] : Integer.MAX_VALUE;
        double value = mine <= theirs ? block.values()[at++] : 0;
        double from = theirs <= mine ? origin[offOrigin[other++]] : 0;
        double weighted = block.weight(row) * (value - from);
        pairs[2 * Math.min(mine, theirs)] += weighted;
        pairs[2 * Math.min(mine, theirs) + 1] += weighted * (value - from);
      }
    }

    private static void add(int j, double distance, double weight, double[] sum, double[] squares) {
      sum[j] += weight * distance;
      squares[j] += weight * distance * distance;
    }
  }
}
