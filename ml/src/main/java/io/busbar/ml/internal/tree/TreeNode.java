package io.busbar.ml.internal.tree;

import java.io.Serializable;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * A node of a tree. Every rank grows an identical copy, and the driver converts it to MLlib's node.
 */
final class TreeNode implements Serializable {
  private static final long serialVersionUID = 1;

  /** The gain of a node that has no valid split. */
  static final double NO_GAIN = -Double.MAX_VALUE;

  /** The node's statistics, in the layout that {@link Impurity} describes. */
  final double[] sums;

  /** The gain of the best split, or NaN if there was no search. */
  double gain = Double.NaN;

  boolean isSearched;
  @Nullable Split split;
  @Nullable TreeNode left;
  @Nullable TreeNode right;

  /**
   * Sends a row left if its bin is at most {@code bin} or, for a categorical feature, is in {@code
   * categories}.
   */
  record Split(int feature, int bin, double threshold, @Nullable BitSet categories)
      implements Serializable {
    /** Returns 0 for left, and 1 for right. */
    int side(int rowsBin) {
      return categories == null ? (bin - rowsBin) >>> 31 : categories.get(rowsBin) ? 0 : 1;
    }
  }

  TreeNode(double[] sums) {
    this.sums = sums;
  }

  double rows() {
    return sums[sums.length - 1];
  }

  /** Returns the mean label, in a regression tree. */
  double mean() {
    return sums[0] == 0 ? 0 : sums[1] / sums[0];
  }

  int size() {
    return 1 + (left == null || right == null ? 0 : left.size() + right.size());
  }
}
