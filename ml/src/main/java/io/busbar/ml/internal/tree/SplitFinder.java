package io.busbar.ml.internal.tree;

import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a node's best split in this rank's share of its histogram. Among equal gains it takes the
 * first, as MLlib does.
 */
final class SplitFinder {
  /** Means whose relative difference is below this are equal but for rounding. */
  private static final double ROUNDING = 0x1p-50;

  private final TreeConfig config;
  private final Binner binner;
  private final BinStatistics stats;
  private final int count;
  private final long[] total;
  private final long[] left;
  private final double[] leftSums;
  private final double[] rightSums;
  private double impurity;

  /**
   * A candidate split.
   *
   * @param position the feature's position among the node's features
   * @param categories the categories that go left; if null, the bins up to {@code bin} do
   * @param hasTinyWeightCategory whether a category has rows, but too little weight to be sorted
   *     reliably by its labels
   */
  record Best(
      double gain,
      int position,
      int bin,
      @Nullable BitSet categories,
      boolean hasTinyWeightCategory) {
    static final Best NONE = new Best(TreeNode.NO_GAIN, 0, 0, null, false);
  }

  SplitFinder(TreeConfig config, Binner binner, BinStatistics stats) {
    this.config = config;
    this.binner = binner;
    this.stats = stats;
    count = stats.count();
    total = new long[count];
    left = new long[count];
    leftSums = new double[config.classes() + 1];
    rightSums = new double[config.classes() + 1];
  }

  /**
   * Searches {@code features[first]} up to {@code features[end]}, whose cells are contiguous from
   * index {@code at}.
   */
  Best best(int[] features, int first, int end, long[] histogram, int at) {
    Best best = Best.NONE;
    for (int position = first; position < end; position++) {
      int feature = features[position];
      if (position == first) {
        sumUp(histogram, at, binner.counts[feature]);
      }
      if (config.arities()[feature] == 0) {
        best = bestThreshold(best, position, histogram, at, binner.counts[feature]);
      } else if (config.isUnordered(feature)) {
        best = bestSubset(best, position, histogram, at, config.subsetSplits(feature));
      } else {
        best = bestOrderedCategories(best, position, histogram, at, binner.counts[feature]);
      }
      at += binner.counts[feature] * count;
    }
    return best;
  }

  private void sumUp(long[] histogram, int at, int binCount) {
    Arrays.fill(left, 0);
    for (int bin = 0; bin < binCount; bin++) {
      moveLeft(histogram, at + bin * count);
    }
    System.arraycopy(left, 0, total, 0, count);
    impurity = config.classes() == 0 ? 0 : config.impurity().of(classesOf(total, 0));
  }

  private Best bestThreshold(Best best, int position, long[] histogram, int at, int binCount) {
    Arrays.fill(left, 0);
    for (int bin = 0; bin < binCount - 1; bin++) {
      if (moveLeft(histogram, at + bin * count)) {
        double gain = gain();
        best = gain > best.gain ? new Best(gain, position, bin, null, false) : best;
      }
    }
    return best;
  }

  /**
   * Tries every split of an unordered feature. The bits of {@code subset} are the categories that
   * go left.
   */
  private Best bestSubset(Best best, int position, long[] histogram, int at, int subsetSplits) {
    for (int subset = 1; subset <= subsetSplits; subset++) {
      Arrays.fill(left, 0);
      for (int rest = subset; rest != 0; rest &= rest - 1) {
        moveLeft(histogram, at + Integer.numberOfTrailingZeros(rest) * count);
      }
      double gain = gain();
      if (gain > best.gain) {
        best = new Best(gain, position, 0, BitSet.valueOf(new long[] {subset}), false);
      }
    }
    return best;
  }

  /** Sorts the categories by their labels, as MLlib does, and tries each prefix of that order. */
  private Best bestOrderedCategories(Best best, int position, long[] histogram, int at, int arity) {
    double[] keys = new double[arity];
    Arrays.setAll(keys, category -> keyOf(histogram, at + category * count));
    int[] order =
        IntStream.range(0, arity)
            .boxed()
            .sorted(Comparator.comparingDouble(category -> keys[category]))
            .mapToInt(category -> category)
            .toArray();
    Arrays.fill(left, 0);
    double bestGain = best.gain;
    int taken = 0;
    for (int i = 0; i < arity - 1; i++) {
      double gain = moveLeft(histogram, at + order[i] * count) ? gain() : TreeNode.NO_GAIN;
      if (gain > bestGain) {
        bestGain = gain;
        taken = i + 1;
      }
    }
    BitSet categories = new BitSet();
    Arrays.stream(order, 0, taken).forEach(categories::set);
    boolean tinyWeight =
        IntStream.range(0, arity).anyMatch(c -> hasTinyWeight(histogram, at + c * count));
    return taken == 0 ? best : new Best(bestGain, position, 0, categories, tinyWeight);
  }

  private boolean hasTinyWeight(long[] histogram, int at) {
    return stats.weighted()
        && histogram[at + count - 1] > 0
        && Arrays.stream(histogram, at, at + stats.second()).sum()
            < NegligibleWeightCheck.MIN_PRECISE_UNITS;
  }

  private double keyOf(long[] histogram, int at) {
    if (config.classes() == 0) {
      return histogram[at] == 0 ? Double.MAX_VALUE : (double) histogram[at + 1] / histogram[at];
    }
    double[] sums = classesOf(histogram, at);
    if (config.impurity().weight(sums) == 0) {
      return Double.MAX_VALUE;
    }
    return config.classes() == 2 ? sums[1] : config.impurity().of(sums);
  }

  /** Adds a bin to the left side, and returns whether the bin has any rows. */
  private boolean moveLeft(long[] histogram, int at) {
    long bits = 0;
    for (int cell = 0; cell < count; cell++) {
      left[cell] += histogram[at + cell];
      bits |= histogram[at + cell];
    }
    return bits != 0;
  }

  private double gain() {
    double gain = config.classes() == 0 ? regressionGain() : classificationGain();
    return gain >= config.minGain() ? gain : TreeNode.NO_GAIN;
  }

  /**
   * The reduction in variance follows from the two sides' means, so histograms need no sums of
   * squares.
   */
  private double regressionGain() {
    long rightWeight = total[0] - left[0];
    if (!isAllowed(left[0] / stats.weightScale(), rightWeight / stats.weightScale())) {
      return TreeNode.NO_GAIN;
    } else if (left[0] == 0 || rightWeight == 0) {
      return 0;
    }
    double leftMean = (double) left[1] / left[0];
    double gap = leftMean - (double) (total[1] - left[1]) / rightWeight;
    if (Math.abs(gap) <= ROUNDING * Math.abs(leftMean)) {
      return 0;
    }
    gap *= stats.weightScale() / stats.labelScale();
    return (double) left[0] * rightWeight / ((double) total[0] * total[0]) * gap * gap;
  }

  private double classificationGain() {
    double unit = 1 / stats.weightScale();
    double leftWeight = 0;
    double rightWeight = 0;
    for (int k = 0; k < config.classes(); k++) {
      leftSums[k] = left[k] * unit;
      rightSums[k] = (total[k] - left[k]) * unit;
      leftWeight += leftSums[k];
      rightWeight += rightSums[k];
    }
    if (!isAllowed(leftWeight, rightWeight)) {
      return TreeNode.NO_GAIN;
    }
    double weight = leftWeight + rightWeight;
    return impurity
        - leftWeight / weight * config.impurity().of(leftSums, leftWeight)
        - rightWeight / weight * config.impurity().of(rightSums, rightWeight);
  }

  private boolean isAllowed(double leftWeight, double rightWeight) {
    double fewest =
        stats.weighted()
            ? (double) Math.min(left[count - 1], total[count - 1] - left[count - 1])
            : Math.min(leftWeight, rightWeight);
    return fewest >= config.minInstances()
        && Math.min(leftWeight, rightWeight) >= config.minWeight();
  }

  private double[] classesOf(long[] histogram, int at) {
    for (int k = 0; k < config.classes(); k++) {
      leftSums[k] = histogram[at + k] / stats.weightScale();
    }
    return leftSums;
  }
}
