package io.busbar.ml.internal.tree;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Maps feature values to bins. A category is its own bin. A continuous value's bin is the number of
 * thresholds that it exceeds.
 */
final class Binner {
  /** The bin of a value that is not a category of its feature. */
  static final int INVALID = -1;

  private static final double[] NO_STEPS = {};

  /** The number of bins of each feature. */
  final int[] counts;

  /** Each feature's bin for the value 0. */
  final int[] zeros;

  final double[][] thresholds;

  private final int[] arities;

  /**
   * Each feature's thresholds, padded with infinities to a length of one less than a power of two.
   */
  private final double[][] padded;

  Binner(int[] arities, double[][] thresholds) {
    this.arities = arities;
    this.thresholds = thresholds;
    counts = new int[arities.length];
    Arrays.setAll(counts, f -> arities[f] > 0 ? arities[f] : thresholds[f].length + 1);
    padded = Arrays.stream(thresholds).map(Binner::pad).toArray(double[][]::new);
    zeros = IntStream.range(0, arities.length).map(f -> of(f, 0)).toArray();
  }

  double threshold(int feature, int bin) {
    return thresholds[feature][bin];
  }

  int of(int feature, double value) {
    int arity = arities[feature];
    if (arity > 0) {
      return value >= 0 && value < arity ? (int) value : INVALID;
    }
    // A branch-free binary search on sign bits, since these comparisons are unpredictable.
    double[] steps = padded[feature];
    int bin = 0;
    for (int step = (steps.length + 1) >> 1; step > 0; step >>= 1) {
      bin += step & (int) (Double.doubleToRawLongBits(steps[bin + step - 1] - value) >> 63);
    }
    return bin;
  }

  private static double[] pad(double[] thresholds) {
    if (thresholds.length == 0) {
      return NO_STEPS;
    }
    double[] steps = new double[2 * Integer.highestOneBit(thresholds.length) - 1];
    // Adding 0 clears the sign of -0.
    Arrays.setAll(steps, i -> i < thresholds.length ? thresholds[i] + 0 : Double.POSITIVE_INFINITY);
    return steps;
  }
}
