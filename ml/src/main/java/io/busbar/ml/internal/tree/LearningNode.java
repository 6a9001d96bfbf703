package io.busbar.ml.internal.tree;

import org.jspecify.annotations.Nullable;

/** The state that a rank keeps for a node only while its tree grows. */
final class LearningNode {
  static final int NOT_IN_PASS = -1;

  final TreeNode treeNode;
  final int tree;

  /** The node's index in {@link BinnedRows#nodes}. */
  final int id;

  final int depth;
  final @Nullable LearningNode parent;
  @Nullable LearningNode sibling;

  /** The same node as it was before the fit paused, if it existed then. */
  @Nullable TreeNode beforePause;

  /** The features that the node may split on. Among equal gains, the first wins. */
  int[] features = {};

  /** The format of the node's histogram, if it needs one. */
  @Nullable BinStatistics stats;

  /**
   * Whether this rank found the node's split, and one of its categories had too little weight to be
   * sorted reliably.
   */
  boolean hasTinyWeightCategory;

  /** The node's index among the nodes of the running pass, or {@link #NOT_IN_PASS}. */
  int passIndex = NOT_IN_PASS;

  /** This rank's share of the node's histogram, kept while its children need it for subtraction. */
  long @Nullable [] histogram;

  LearningNode(TreeNode treeNode, int tree, int id, @Nullable LearningNode parent) {
    this.treeNode = treeNode;
    this.tree = tree;
    this.id = id;
    this.parent = parent;
    depth = parent == null ? 0 : parent.depth + 1;
  }
}
