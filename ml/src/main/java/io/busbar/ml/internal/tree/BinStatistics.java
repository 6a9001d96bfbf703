package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.data.FallbackToMllib;
import java.util.List;

/**
 * The format of the statistics that a histogram holds for each bin. Each is one {@code long},
 * called a cell:
 *
 * <pre>
 * classification: weight of each class          | number of rows, if they are weighted
 * regression:     weight | sum of weighted labels | number of rows, if they are weighted
 * </pre>
 *
 * <p>Cells are fixed-point numbers, scaled so that a node's sums take at most 61 bits. So they add
 * up to the same in any order, and subtracting histograms is exact. A node keeps its parent's
 * scales, and so can use subtraction, until those leave its rows too few bits.
 *
 * @param classes 0 for regression
 */
record BinStatistics(int classes, boolean weighted, double weightScale, double labelScale) {
  private static final int BITS = 61;

  /**
   * A node gets finer scales if its average row would be worth fewer fixed-point units than this.
   */
  private static final double ROW_UNITS = 0x1p32;

  /**
   * Scales change by multiples of this many bits, since only nodes with equal scales can share a
   * pass.
   */
  private static final int STEP_BITS = 8;

  /** Above this or below its inverse, overflow and underflow decide MLlib's gains. */
  private static final double LARGEST = 0x1p960;

  /** Returns a format in which the sums of each of these roots fit. */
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

  /** Returns the format for a node whose sums fit in this one: the same scales, or finer ones. */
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
      // The leading bits that all labels share do not help to tell rows apart, so ask for more.
      units *= Math.sqrt(squares / weight / Math.abs(impurity.of(node.sums)));
    }
    return new BinStatistics(
        classes,
        weighted,
        weighted ? finer(weightScale, weight, units) : 1,
        classes == 0 ? finer(labelScale, labelBound(node), units) : 1);
  }

  /** Returns the number of cells in a bin. */
  int count() {
    return (classes == 0 ? 2 : classes) + (weighted ? 1 : 0);
  }

  /** Returns how many cells one row adds to. */
  int terms() {
    return (classes == 0 ? 2 : 1) + (weighted ? 1 : 0);
  }

  /** Returns the cell that a row's second term is added to. A third term goes to the next cell. */
  int second() {
    return classes == 0 ? 1 : classes;
  }

  /** Returns the part of a row's weight that is lost in the conversion to fixed point. */
  double truncatedWeight(double weight) {
    return weight - Math.floor(weight * weightScale) / weightScale;
  }

  private static boolean inRange(double sum) {
    return sum > 1 / LARGEST && sum < LARGEST;
  }

  /**
   * Bounds the sum of any subset of the node's weighted labels, by the Cauchy-Schwarz inequality.
   */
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
