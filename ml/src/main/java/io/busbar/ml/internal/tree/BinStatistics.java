package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.data.FallbackToMllib;
import java.util.List;

/**
 * What a histogram holds for each bin: the weight of each class, or the weight and the labels; and
 * then, if rows have weights, how many there are.
 *
 * <p>The cells are fixed-point numbers, scaled so that a node's sums take at most 61 bits. So they
 * add up to the same in any order, and a difference of two histograms is exact. A node keeps its
 * parent's scales, and with them that shortcut, until they leave its own rows too few bits.
 *
 * @param classes 0 for a label that is a number
 */
record BinStatistics(int classes, boolean weighted, double weightScale, double labelScale) {
  private static final int BITS = 61;

  /** A node takes finer scales where its average row would count for fewer units. */
  private static final double ROW_UNITS = 0x1p32;

  /** Scales change by multiples of so many bits, since only nodes of one scale share a pass. */
  private static final int STEP_BITS = 8;

  /** Nearer to the ends of a double's range, overflow and underflow decide MLlib's gains. */
  private static final double LARGEST = 0x1p960;

  /** Returns cells that have room for the sums of each of these roots. */
  static BinStatistics of(TreeConfig config, boolean weighted, List<TreeNode> roots) {
    double weight = 0;
    double labels = 0;
    for (TreeNode root : roots) {
      weight = Math.max(weight, config.impurity().weight(root.sums));
      labels = Math.max(labels, config.classes() == 0 ? labelBound(root) : 0);
    }
    return new BinStatistics(
        config.classes(), weighted, weighted ? scale(weight) : 1, scale(labels));
  }

  /** Returns the cells for a node whose rows these have room for: these, or finer ones. */
  BinStatistics forNode(TreeNode node, Impurity impurity) {
    double weight = impurity.weight(node.sums);
    double squares = classes == 0 ? node.sums[2] : 0;
    FallbackToMllib.unless(
        (weight == 0 || inRange(weight))
            && (squares == 0
                || (inRange(squares) && inRange(squares * weight) && squares / weight < LARGEST)),
        "the labels or the weights are too large or too small to sum");
    double units = node.rows() * ROW_UNITS;
    if (squares > 0) {
      // The bits that all labels share tell no rows apart.
      units *= Math.sqrt(squares / weight / Math.abs(impurity.of(node.sums)));
    }
    return new BinStatistics(
        classes,
        weighted,
        weighted ? finer(weightScale, weight, units) : 1,
        classes == 0 ? finer(labelScale, labelBound(node), units) : 1);
  }

  /** Returns how many there are in a bin. */
  int count() {
    return (classes == 0 ? 2 : classes) + (weighted ? 1 : 0);
  }

  /** Returns to how many of them a row adds. */
  int terms() {
    return (classes == 0 ? 2 : 1) + (weighted ? 1 : 0);
  }

  /** Returns the one that its second term goes to. A third goes to the next. */
  int second() {
    return classes == 0 ? 1 : classes;
  }

  /** Returns what a cell lacks of a row's weight. */
  double truncatedWeight(double weight) {
    return weight - Math.floor(weight * weightScale) / weightScale;
  }

  private static boolean inRange(double sum) {
    return sum > 1 / LARGEST && sum < LARGEST;
  }

  /** By Cauchy and Schwarz, no sum of some of the node's weighted labels is larger. */
  private static double labelBound(TreeNode node) {
    return Math.sqrt(node.sums[0]) * Math.sqrt(node.sums[2]);
  }

  private static double finer(double scale, double bound, double units) {
    if (bound == 0) {
      return 1;
    }
    int spareBits = Math.getExponent(scale(bound)) - Math.getExponent(scale);
    return bound * scale >= units ? scale : Math.scalb(scale, spareBits / STEP_BITS * STEP_BITS);
  }

  private static double scale(double bound) {
    return bound == 0 ? 1 : Math.scalb(1.0, BITS - 1 - Math.getExponent(bound));
  }
}
