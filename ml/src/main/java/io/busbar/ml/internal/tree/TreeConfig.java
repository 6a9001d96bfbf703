package io.busbar.ml.internal.tree;

import java.io.Serializable;

/**
 * The parameters of a fit of trees.
 *
 * @param classes 0 for a label that is a number
 * @param arities the categories of each feature, or 0 if it is continuous
 * @param maxBins no more than there are rows
 * @param maxMemoryBytes MLlib's {@code maxMemoryInMB}, which decides the order of its random draws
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

  /** Returns the length of a node's sums. */
  int sumCount() {
    return classes == 0 ? 4 : classes + 1;
  }

  boolean drawsFeatures() {
    return featuresPerNode < width();
  }

  /** Returns whether every division of a feature's categories in two is tried. */
  boolean isUnordered(int feature) {
    int arity = arities[feature];
    return classes > 2 && arity > 1 && arity <= (int) (Math.log(maxBins / 2 + 1) / Math.log(2) + 1);
  }

  /** Returns how many divisions an unordered feature has. */
  int subsetSplits(int feature) {
    return (1 << (arities[feature] - 1)) - 1;
  }
}
