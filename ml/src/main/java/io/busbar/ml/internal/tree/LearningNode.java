package io.busbar.ml.internal.tree;

import org.jspecify.annotations.Nullable;

/** What a rank knows of a node only while its tree grows. */
final class LearningNode {
  static final int NOT_IN_PASS = -1;

  final TreeNode treeNode;
  final int tree;

  /** Its place among all nodes that grow together. */
  final int id;

  final int depth;
  final @Nullable LearningNode parent;
  @Nullable LearningNode sibling;

  /** The same node before the fit paused, if it was there. */
  @Nullable TreeNode beforePause;

  /** The features that it may split on. Of equal gains, the first wins. */
  int[] features = {};

  /** The scales of its histogram, if it needs one. */
  @Nullable BinStatistics stats;

  /** Whether this rank found its split, and a category too light to be sorted among the others. */
  boolean hasTinyWeightCategory;

  /** Its place among the nodes of the running pass. */
  int passIndex = NOT_IN_PASS;

  /** This rank's share of its histogram, while its children need that. */
  long @Nullable [] histogram;

  LearningNode(TreeNode treeNode, int tree, int id, @Nullable LearningNode parent) {
    this.treeNode = treeNode;
    this.tree = tree;
    this.id = id;
    this.parent = parent;
    depth = parent == null ? 0 : parent.depth + 1;
  }
}
