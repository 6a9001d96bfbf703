package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.BitSet;
import org.apache.spark.ml.tree.CategoricalSplit;
import org.apache.spark.ml.tree.ContinuousSplit;
import org.apache.spark.ml.tree.InternalNode;
import org.apache.spark.ml.tree.LeafNode;
import org.apache.spark.mllib.tree.impurity.EntropyCalculator;
import org.apache.spark.mllib.tree.impurity.GiniCalculator;
import org.apache.spark.mllib.tree.impurity.ImpurityCalculator;
import org.apache.spark.mllib.tree.impurity.VarianceCalculator;

/**
 * Converts {@link TreeNode}s to MLlib's nodes. As in MLlib, pruning merges two sibling leaves that
 * predict the same.
 */
final class MllibNodes {
  /** The impurity that MLlib reports for a leaf that had no valid split. */
  private static final double UNSPLITTABLE = -1;

  private MllibNodes() {}

  static org.apache.spark.ml.tree.Node of(TreeNode node, TreeConfig config, boolean prunes) {
    double[] sums = Arrays.copyOf(node.sums, node.sums.length - 1);
    ImpurityCalculator statistics =
        switch (config.impurity()) {
          case GINI -> new GiniCalculator(sums, (long) node.rows());
          case ENTROPY -> new EntropyCalculator(sums, (long) node.rows());
          case VARIANCE -> new VarianceCalculator(sums, (long) node.rows());
        };
    double impurity =
        node.gain == TreeNode.NO_GAIN ? UNSPLITTABLE : config.impurity().of(node.sums);
    TreeNode.Split split = node.split;
    if (split == null) {
      return new LeafNode(statistics.predict(), impurity, statistics);
    }
    var left = of(requireNonNull(node.left), config, prunes);
    var right = of(requireNonNull(node.right), config, prunes);
    if (prunes
        && left instanceof LeafNode
        && right instanceof LeafNode
        && left.prediction() == right.prediction()) {
      return new LeafNode(left.prediction(), impurity, statistics);
    }
    BitSet categories = split.categories();
    return new InternalNode(
        statistics.predict(),
        impurity,
        node.gain,
        left,
        right,
        categories == null
            ? new ContinuousSplit(split.feature(), split.threshold())
            : new CategoricalSplit(
                split.feature(),
                categories.stream().asDoubleStream().toArray(),
                config.arities()[split.feature()]),
        statistics);
  }
}
