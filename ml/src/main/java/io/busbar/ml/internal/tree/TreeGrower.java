package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.rank.RankContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Grows trees together, one group of nodes at a time. All ranks make the same calls. */
final class TreeGrower {
  /** A node whose impurity is below this is pure, and is not split. */
  private static final double PURE = Math.ulp(1.0);

  private final Communicator comm;
  private final TreeConfig config;
  private final BinnedRows rows;
  private final SplitSearch search;
  private final NegligibleWeightCheck weightCheck;

  TreeGrower(RankContext rank, TreeConfig config, BinnedRows rows) {
    this.config = config;
    this.rows = rows;
    comm = rank.comm();
    search = new SplitSearch(rank, config, rows);
    weightCheck =
        new NegligibleWeightCheck(comm, config, rows, rank.inputSummaries().get(0).weight());
  }

  /**
   * Grows the trees, and returns their roots.
   *
   * @param beforePause the partial trees from before a pause, or empty. Their splits are replayed
   *     in the same order, without a search.
   * @param afterGroup is given the roots after each search that another will follow
   */
  List<TreeNode> grow(
      int trees, long seed, List<TreeNode> beforePause, Consumer<List<TreeNode>> afterGroup) {
    var queue = new NodeQueue(config, rows.binner, seed);
    double[] sums = rows.startTrees(trees, seed);
    comm.allReduce(sums, ReduceOp.SUM);
    List<LearningNode> roots = new ArrayList<>();
    for (int tree = 0; tree < trees; tree++) {
      roots.add(
          newNode(sums, tree, tree, null, beforePause.isEmpty() ? null : beforePause.get(tree)));
    }
    List<TreeNode> treeRoots = roots.stream().map(root -> root.treeNode).toList();
    BinStatistics stats = BinStatistics.of(config, rows.weighted, treeRoots);
    roots.forEach(root -> schedule(root, stats, queue));
    while (!queue.isEmpty()) {
      List<LearningNode> group = queue.takeGroup();
      List<LearningNode> unsearched = new ArrayList<>();
      for (LearningNode node : group) {
        if (node.beforePause != null && node.beforePause.isSearched) {
          node.treeNode.gain = node.beforePause.gain;
          node.treeNode.split = node.beforePause.split;
        } else {
          unsearched.add(node);
        }
        node.treeNode.isSearched = true;
      }
      search.findSplits(unsearched);
      for (LearningNode node : group) {
        if (node.parent != null) {
          search.dropHistogram(node.parent);
        }
        if (node.treeNode.split == null) {
          search.dropHistogram(node);
        }
      }
      split(group.stream().filter(node -> node.treeNode.split != null).toList(), queue);
      group.forEach(node -> node.features = new int[0]);
      if (!unsearched.isEmpty() && !queue.isEmpty()) {
        afterGroup.accept(treeRoots);
      }
    }
    checkTinyWeights(treeRoots);
    return treeRoots;
  }

  /**
   * Throws {@code FallbackToMllib} if the histograms so far have lost too much of the tiny weights.
   */
  void checkTinyWeights(List<TreeNode> roots) {
    weightCheck.check(roots);
  }

  private void schedule(LearningNode node, BinStatistics inherited, NodeQueue queue) {
    node.stats = inherited.forNode(node.treeNode, config.impurity());
    queue.push(node);
  }

  private void split(List<LearningNode> parents, NodeQueue queue) {
    if (parents.isEmpty()) {
      return;
    }
    double[] sums = rows.split(parents);
    comm.allReduce(sums, ReduceOp.SUM);
    for (int i = 0; i < parents.size(); i++) {
      LearningNode parent = parents.get(i);
      TreeNode beforePause = parent.beforePause;
      LearningNode left =
          newNode(sums, 2 * i, parent.tree, parent, beforePause == null ? null : beforePause.left);
      LearningNode right =
          newNode(
              sums, 2 * i + 1, parent.tree, parent, beforePause == null ? null : beforePause.right);
      left.sibling = right;
      right.sibling = left;
      parent.treeNode.left = left.treeNode;
      parent.treeNode.right = right.treeNode;
      List<LearningNode> splittable = List.of(left, right).stream().filter(this::maySplit).toList();
      splittable.forEach(child -> schedule(child, requireNonNull(parent.stats), queue));
      if (splittable.isEmpty()) {
        search.dropHistogram(parent);
      }
    }
  }

  private boolean maySplit(LearningNode node) {
    return node.depth < config.maxDepth()
        && !(Math.abs(config.impurity().of(node.treeNode.sums)) < PURE);
  }

  private LearningNode newNode(
      double[] sums,
      int place,
      int tree,
      @Nullable LearningNode parent,
      @Nullable TreeNode beforePause) {
    int length = config.sumCount();
    // After a pause, reuse the saved sums. A different set of ranks may round them differently, and
    // would then consider different nodes pure.
    var treeNode =
        new TreeNode(
            beforePause != null
                ? beforePause.sums
                : Arrays.copyOfRange(sums, place * length, (place + 1) * length));
    var node = new LearningNode(treeNode, tree, rows.nodes.size(), parent);
    node.beforePause = beforePause;
    rows.nodes.add(node);
    return node;
  }
}
