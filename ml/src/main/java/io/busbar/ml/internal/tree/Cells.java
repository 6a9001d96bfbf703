package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.data.LeftToMllib;
import java.util.List;

/**
 * What a histogram holds for each bin: the weight of each class, or the weight and the labels; and
 * then, if rows have weights, how many there are.
 *
 * <p>The cells are fixed-point numbers, scaled so that a root's sums take 61 bits. So they add up
 * to the same in any order, and a difference of two histograms is exact.
 *
 * @param classes 0 for a label that is a number
 */
record Cells(int classes, boolean weighted, double weightScale, double labelScale) {
  private static final int BITS = 61;

  static Cells of(Rules rules, boolean weighted, List<Bud> roots) {
    double weight = 0;
    double labels = 0;
    for (Bud root : roots) {
      double[] sums = root.node.sums;
      weight = Math.max(weight, rules.impurity().weight(sums));
      if (rules.classes() == 0) {
        // By Cauchy and Schwarz, with room for squares that were too small to count.
        double squares = sums[2] + root.node.rows() * Double.MIN_NORMAL;
        labels = Math.max(labels, Math.sqrt(sums[0]) * Math.sqrt(squares));
      }
    }
    LeftToMllib.unless(Double.isFinite(weight + labels), "the labels or the weights overflow");
    return new Cells(rules.classes(), weighted, weighted ? scale(weight) : 1, scale(labels));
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

  private static double scale(double bound) {
    return Math.scalb(1.0, Math.min(Double.MAX_EXPONENT, BITS - 1 - Math.getExponent(bound)));
  }
}
