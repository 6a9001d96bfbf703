package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.loop.RankContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Grows trees side by side, a group of nodes at a time. All ranks make the same calls. */
final class TreeGrower {
  /** A node whose impurity is nearer to 0 is not split. */
  private static final double PURE = Math.ulp(1.0);

  private final Communicator comm;
  private final TreeConfig rules;
  private final BinnedRows rows;
  private final SplitSearch search;
  private final NegligibleWeightCheck lightRows;

  TreeGrower(RankContext rank, TreeConfig rules, BinnedRows rows) {
    this.rules = rules;
    this.rows = rows;
    comm = rank.comm();
    search = new SplitSearch(rank, rules, rows);
    lightRows = new NegligibleWeightCheck(comm, rules, rows, rank.censuses().get(0).weight());
  }

  /**
   * Returns the roots.
   *
   * @param earlier trees that a stage had grown in part before it paused, or none. Their splits are
   *     made again in the same order, without a search.
   * @param afterGroup sees the roots whenever a search has ended and another will follow
   */
  List<TreeNode> grow(
      int trees, long seed, List<TreeNode> earlier, Consumer<List<TreeNode>> afterGroup) {
    var agenda = new NodeQueue(rules, rows.bins, seed);
    double[] sums = rows.plant(trees, seed);
    comm.allReduce(sums, ReduceOp.SUM);
    List<LearningNode> roots = new ArrayList<>();
    for (int tree = 0; tree < trees; tree++) {
      roots.add(sprout(sums, tree, tree, null, earlier.isEmpty() ? null : earlier.get(tree)));
    }
    List<TreeNode> nodes = roots.stream().map(root -> root.node).toList();
    BinStatistics cells = BinStatistics.of(rules, rows.weighted, nodes);
    roots.forEach(root -> schedule(root, cells, agenda));
    while (!agenda.isEmpty()) {
      List<LearningNode> group = agenda.takeGroup();
      List<LearningNode> unexamined = new ArrayList<>();
      for (LearningNode bud : group) {
        if (bud.earlier != null && bud.earlier.isExamined) {
          bud.node.gain = bud.earlier.gain;
          bud.node.split = bud.earlier.split;
        } else {
          unexamined.add(bud);
        }
        bud.node.isExamined = true;
      }
      search.examine(unexamined);
      for (LearningNode bud : group) {
        if (bud.parent != null) {
          search.forget(bud.parent);
        }
        if (bud.node.split == null) {
          search.forget(bud);
        }
      }
      split(group.stream().filter(bud -> bud.node.split != null).toList(), agenda);
      group.forEach(bud -> bud.features = new int[0]);
      if (!unexamined.isEmpty() && !agenda.isEmpty()) {
        afterGroup.accept(nodes);
      }
    }
    checkLightRows(nodes);
    return nodes;
  }

  /** Leaves the fit to MLlib if the histograms so far have lacked too much of light rows. */
  void checkLightRows(List<TreeNode> roots) {
    lightRows.check(roots);
  }

  private void schedule(LearningNode bud, BinStatistics inherited, NodeQueue agenda) {
    bud.cells = inherited.forNode(bud.node, rules.impurity());
    agenda.push(bud);
  }

  private void split(List<LearningNode> parents, NodeQueue agenda) {
    if (parents.isEmpty()) {
      return;
    }
    double[] sums = rows.split(parents);
    comm.allReduce(sums, ReduceOp.SUM);
    for (int i = 0; i < parents.size(); i++) {
      LearningNode parent = parents.get(i);
      TreeNode earlier = parent.earlier;
      LearningNode left =
          sprout(sums, 2 * i, parent.tree, parent, earlier == null ? null : earlier.left);
      LearningNode right =
          sprout(sums, 2 * i + 1, parent.tree, parent, earlier == null ? null : earlier.right);
      left.sibling = right;
      right.sibling = left;
      parent.node.left = left.node;
      parent.node.right = right.node;
      List<LearningNode> open = List.of(left, right).stream().filter(this::maySplit).toList();
      open.forEach(child -> schedule(child, requireNonNull(parent.cells), agenda));
      if (open.isEmpty()) {
        search.forget(parent);
      }
    }
  }

  private boolean maySplit(LearningNode bud) {
    return bud.depth < rules.maxDepth() && !(Math.abs(rules.impurity().of(bud.node.sums)) < PURE);
  }

  private LearningNode sprout(
      double[] sums,
      int place,
      int tree,
      @Nullable LearningNode parent,
      @Nullable TreeNode earlier) {
    int length = rules.sumCount();
    // Other ranks may round the sums otherwise, and would then take other nodes for pure.
    var node =
        new TreeNode(
            earlier != null
                ? earlier.sums
                : Arrays.copyOfRange(sums, place * length, (place + 1) * length));
    var bud = new LearningNode(node, tree, rows.buds.size(), parent);
    bud.earlier = earlier;
    rows.buds.add(bud);
    return bud;
  }
}
