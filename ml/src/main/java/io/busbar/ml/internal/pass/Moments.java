package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.DeviceSums;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * The weighted mean and variance of each feature, and then of the label.
 *
 * @param varianceDivisor what {@code squaredDeviations} is divided by for an unbiased variance
 * @param origin a point within four standard deviations of the mean; 0 in each column where 0 is
 *     that near
 * @param meanOffset the mean minus the origin, kept apart because their sum would lose digits
 * @param squaredDeviations the weighted sum of squares about the mean
 */
public record Moments(
    double weight,
    double varianceDivisor,
    double[] origin,
    double[] meanOffset,
    double[] squaredDeviations) {
  /** A sum of squares about a point this many standard deviations from the mean loses four bits. */
  private static final double NEAR = 4;

  /** A constant column needs three passes. Only sums that overflow never converge. */
  private static final int MAX_PASSES = 5;

  /**
   * MLlib sums the squares of weights, which overflow above this, and underflow below its inverse.
   */
  private static final double LARGEST_WEIGHT = 0x1p480;

  private static final double LARGEST_SQUARES = 0x1p1000;

  /** Throws {@link FallbackToMllib} if overflow or underflow would decide MLlib's variances. */
  public static Moments of(TrainingData rows, InputSummary inputSummary) {
    FallbackToMllib.unless(
        inputSummary.weight() < LARGEST_WEIGHT && inputSummary.weight() > 1 / LARGEST_WEIGHT,
        "the weights are too large or too small to square");
    Moments moments = aboutNearbyOrigin(rows, inputSummary);
    if (!DoubleStream.of(moments.squaredDeviations).allMatch(Double::isFinite)) {
      throw new FallbackToMllib.Overflow("a feature or the label is too large to square");
    }
    FallbackToMllib.unless(
        IntStream.rangeClosed(0, inputSummary.width()).allMatch(moments::canBeSquared),
        "a feature or the label is too large or too small to square");
    FallbackToMllib.unless(
        !NegligibleZerosCheck.findsAny(rows, inputSummary, moments),
        "a feature varies only in rows of tiny weight");
    return moments;
  }

  /**
   * Sums about zero first. While any column's mean is far from its origin, this moves the origin to
   * the mean and sums again. So the precision depends on no single row, and a constant column has a
   * variance of exactly 0.
   */
  private static Moments aboutNearbyOrigin(TrainingData rows, InputSummary inputSummary) {
    int size = inputSummary.width() + 1;
    double[] origin = new double[size];
    for (int passes = 1; ; passes++) {
      Moments moments = about(origin, rows, inputSummary.weight());
      boolean moved = false;
      for (int j = 0; j < size && passes < MAX_PASSES; j++) {
        double spread = Math.sqrt(moments.squaredDeviations[j] / moments.weight);
        if (Math.abs(moments.meanOffset[j]) > NEAR * spread || !Double.isFinite(spread)) {
          moved |= moments.mean(j) != origin[j];
          origin[j] = moments.mean(j);
        }
      }
      if (!moved) {
        return moments;
      }
    }
  }

  private static Moments about(double[] origin, TrainingData rows, double weight) {
    int size = origin.length;
    double[] sum = rows.sum(new Sums(size, ColumnShift.of(origin), weight), new double[0]);
    double[] meanOffset = new double[size];
    double[] squaredDeviations = new double[size];
    for (int j = 0; j < size; j++) {
      meanOffset[j] = sum[j] / weight;
      squaredDeviations[j] = Math.max(0, sum[size + j] - sum[j] * meanOffset[j]);
    }
    // The divisor is W - sum(w * w) / W. It is computed from the minor rows alone, since one
    // dominant row would cancel all digits.
    double minorWeight = sum[2 * size];
    double varianceDivisor = minorWeight * (2 - minorWeight / weight) - sum[2 * size + 1];
    return new Moments(weight, varianceDivisor, origin, meanOffset, squaredDeviations);
  }

  public double mean(int j) {
    return origin[j] + meanOffset[j];
  }

  private boolean canBeSquared(int j) {
    double squares = squaredDeviations[j] + weight * mean(j) * mean(j);
    return squaredDeviations[j] == 0
        || (Math.max(squares, squares / weight) < LARGEST_SQUARES
            && Math.min(squaredDeviations[j], squaredDeviations[j] / weight) > 1 / LARGEST_SQUARES);
  }

  /** Returns the unbiased standard deviations. */
  public double[] standardDeviations() {
    double[] deviations = new double[squaredDeviations.length];
    for (int j = 0; j < deviations.length && varianceDivisor > 0; j++) {
      deviations[j] = Math.sqrt(squaredDeviations[j] / varianceDivisor);
    }
    return deviations;
  }

  /**
   * The pass. A row is minor unless it has over three quarters of the total weight.
   *
   * <pre>
   * sum: values (size) | their squares (size) | minor weights | their squares / total weight
   * </pre>
   */
  private record Sums(int size, ColumnShift origin, double total) implements Pass {
    private static final double DOMINANT_SHARE = 0.75;

    @Override
    public int length() {
      return 2 * size + 2;
    }

    @Override
    public void sum(Iterable<RowBlock> blocks, double[] none, double[] sum) {
      int width = size - 1;
      double[] spread = new double[width];
      double[] squares = new double[size];
      // Sparse rows add to interleaved sums and squares, so that a value costs one cache miss and
      // not two.
      double[] pairs = new double[2 * width];
      for (RowBlock block : origin.shift(blocks)) {
        for (int row = 0; row < block.rows(); row++) {
          double weight = block.weight(row);
          if (block.isDense()) {
            block.copyRow(row, spread, 0);
            addDense(spread, weight, sum, squares);
          } else {
            addSparse(block, row, weight, pairs);
          }
          add(width, block.labels()[row], weight, sum, squares);
          if (weight <= DOMINANT_SHARE * total) {
            sum[2 * size] += weight;
            sum[2 * size + 1] += weight * (weight / total);
          }
        }
      }
      for (int j = 0; j < width; j++) {
        sum[j] += pairs[2 * j];
        squares[j] += pairs[2 * j + 1];
      }
      System.arraycopy(squares, 0, sum, size, size);
    }

    @Override
    public Buffer sum(DeviceRows rows, double[] none) {
      return new DeviceSums(rows, origin, length()).moments(size, DOMINANT_SHARE * total, total);
    }

    private static void addDense(double[] row, double weight, double[] sum, double[] squares) {
      for (int j = 0; j < row.length; j++) {
        add(j, row[j], weight, sum, squares);
      }
    }

    private static void addSparse(RowBlock block, int row, double weight, double[] pairs) {
      for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
        double weighted = weight * block.values()[at];
        pairs[2 * block.columns()[at]] += weighted;
        pairs[2 * block.columns()[at] + 1] += weighted * block.values()[at];
      }
    }

    private static void add(int j, double distance, double weight, double[] sum, double[] squares) {
      sum[j] += weight * distance;
      squares[j] += weight * distance * distance;
    }
  }
}
