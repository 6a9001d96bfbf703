package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.loop.Rank;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Grows trees side by side, a group of nodes at a time. All ranks make the same calls. */
final class Grower {
  /** A node whose impurity is nearer to 0 is not split. */
  private static final double PURE = Math.ulp(1.0);

  private final Communicator comm;
  private final Rules rules;
  private final BinnedRows rows;
  private final SplitSearch search;
  private final LightRows lightRows;

  Grower(Rank rank, Rules rules, BinnedRows rows) {
    this.rules = rules;
    this.rows = rows;
    comm = rank.comm();
    search = new SplitSearch(rank, rules, rows);
    lightRows = new LightRows(comm, rules, rows, rank.censuses().get(0).weight());
  }

  /**
   * Returns the roots.
   *
   * @param earlier trees that a stage had grown in part before it paused, or none. Their splits are
   *     made again in the same order, without a search.
   * @param afterGroup sees the roots whenever a search has ended and another will follow
   */
  List<Node> grow(int trees, long seed, List<Node> earlier, Consumer<List<Node>> afterGroup) {
    var agenda = new Agenda(rules, rows.bins, seed);
    double[] sums = rows.plant(trees, seed);
    comm.allReduce(sums, ReduceOp.SUM);
    List<Bud> roots = new ArrayList<>();
    for (int tree = 0; tree < trees; tree++) {
      roots.add(sprout(sums, tree, tree, null, earlier.isEmpty() ? null : earlier.get(tree)));
    }
    List<Node> nodes = roots.stream().map(root -> root.node).toList();
    Cells cells = Cells.of(rules, rows.weighted, nodes);
    roots.forEach(root -> schedule(root, cells, agenda));
    while (!agenda.isEmpty()) {
      List<Bud> group = agenda.takeGroup();
      List<Bud> unexamined = new ArrayList<>();
      for (Bud bud : group) {
        if (bud.earlier != null && bud.earlier.isExamined) {
          bud.node.gain = bud.earlier.gain;
          bud.node.split = bud.earlier.split;
        } else {
          unexamined.add(bud);
        }
        bud.node.isExamined = true;
      }
      search.examine(unexamined);
      for (Bud bud : group) {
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
  void checkLightRows(List<Node> roots) {
    lightRows.check(roots);
  }

  private void schedule(Bud bud, Cells inherited, Agenda agenda) {
    bud.cells = inherited.forNode(bud.node, rules.impurity());
    agenda.push(bud);
  }

  private void split(List<Bud> parents, Agenda agenda) {
    if (parents.isEmpty()) {
      return;
    }
    double[] sums = rows.split(parents);
    comm.allReduce(sums, ReduceOp.SUM);
    for (int i = 0; i < parents.size(); i++) {
      Bud parent = parents.get(i);
      Node earlier = parent.earlier;
      Bud left = sprout(sums, 2 * i, parent.tree, parent, earlier == null ? null : earlier.left);
      Bud right =
          sprout(sums, 2 * i + 1, parent.tree, parent, earlier == null ? null : earlier.right);
      left.sibling = right;
      right.sibling = left;
      parent.node.left = left.node;
      parent.node.right = right.node;
      List<Bud> open = List.of(left, right).stream().filter(this::maySplit).toList();
      open.forEach(child -> schedule(child, requireNonNull(parent.cells), agenda));
      if (open.isEmpty()) {
        search.forget(parent);
      }
    }
  }

  private boolean maySplit(Bud bud) {
    return bud.depth < rules.maxDepth() && !(Math.abs(rules.impurity().of(bud.node.sums)) < PURE);
  }

  private Bud sprout(
      double[] sums, int place, int tree, @Nullable Bud parent, @Nullable Node earlier) {
    int length = rules.sumCount();
    // Other ranks may round the sums otherwise, and would then take other nodes for pure.
    var node =
        new Node(
            earlier != null
                ? earlier.sums
                : Arrays.copyOfRange(sums, place * length, (place + 1) * length));
    var bud = new Bud(node, tree, rows.buds.size(), parent);
    bud.earlier = earlier;
    rows.buds.add(bud);
    return bud;
  }
}
