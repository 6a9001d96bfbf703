package io.busbar.ml.internal.tree;

import java.io.Serializable;

/**
 * The parameters of a tree fit.
 *
 * @param classes 0 for regression
 * @param arities the number of categories of each feature, or 0 if it is continuous
 * @param maxBins MLlib's parameter, capped at the number of rows
 * @param maxMemoryBytes MLlib's {@code maxMemoryInMB}, which decides the groups of nodes and so the
 *     order of random draws
 */
record TreeConfig(
    Impurity impurity,
    int classes,
    int[] arities,
    int maxBins,
    int maxDepth,
    int minInstances,
    double minWeight,
    double minGain,
    long maxMemoryBytes,
    int featuresPerNode,
    Bagging bagging,
    long seed)
    implements Serializable {
  int width() {
    return arities.length;
  }

  /** Returns the length of a node's sums, which {@link Impurity} describes. */
  int sumCount() {
    return classes == 0 ? 4 : classes + 1;
  }

  boolean drawsFeatures() {
    return featuresPerNode < width();
  }

  /**
   * Returns whether a categorical feature is unordered in MLlib's sense: every split of its
   * categories into two subsets is tried.
   */
  boolean isUnordered(int feature) {
    int arity = arities[feature];
    return classes > 2 && arity > 1 && arity <= (int) (Math.log(maxBins / 2 + 1) / Math.log(2) + 1);
  }

  /** Returns how many splits an unordered feature has. */
  int subsetSplits(int feature) {
    return (1 << (arities[feature] - 1)) - 1;
  }
}
