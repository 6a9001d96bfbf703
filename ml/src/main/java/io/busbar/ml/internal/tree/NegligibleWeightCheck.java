package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Checks that no split has hinged on rows that are too light for {@link BinStatistics}, which give
 * all the weights of a node one scale.
 *
 * <p>A row is light if it has under 2^-40 of the whole weight. Every other row keeps about 20 bits
 * or more in any node. Once trees have grown, each light row goes down them, and each node sums the
 * weight that its histogram lacked. Leaving out a weight w changes a split's gain by about w / W
 * times the squared distance of a label from the mean, where W is the node's weight; for classes
 * that distance is 1. Where this is not negligible beside the node's impurity, MLlib makes the fit.
 */
final class NegligibleWeightCheck {
  /** A weight of fewer units has lost bits that matter. */
  static final double FEW_UNITS = 0x1p20;

  private static final double LIGHT_SHARE = 0x1p-40;

  /** The share of a node's impurity by which a gain may be wrong. */
  private static final double NEGLIGIBLE = 0x1p-16;

  private final Communicator comm;
  private final TreeConfig rules;
  private final BinnedRows rows;
  private final double limit;
  private final boolean exist;

  /** All ranks must call this. Takes the weight of all rows. */
  NegligibleWeightCheck(Communicator comm, TreeConfig rules, BinnedRows rows, double weight) {
    this.comm = comm;
    this.rules = rules;
    this.rows = rows;
    limit = LIGHT_SHARE * weight;
    exist = rows.weighted && !VariableLengthCollectives.onAll(comm, !areHere());
  }

  /** All ranks must call this, and all throw alike. Takes the roots that have just grown. */
  void check(List<TreeNode> roots) {
    if (!exist) {
      return;
    }
    var losses = new Losses();
    rows.forPages((page, sheet) -> losses.add(page, sheet, roots));
    comm.allReduce(losses.weights, ReduceOp.SUM);
    comm.allReduce(losses.distances, ReduceOp.MAX);
    comm.allReduce(losses.largestLabel, ReduceOp.MAX);
    VariableLengthCollectives.leaveToMllibUnless(
        comm,
        rows.buds.stream().allMatch(losses::areNegligible),
        "its weights differ too much in size for Busbar's histograms");
  }

  private boolean areHere() {
    boolean[] found = {false};
    rows.forPages(
        (page, sheet) -> {
          for (double weight : page.weights) {
            found[0] |= isLight(weight);
          }
        });
    return found[0];
  }

  private boolean isLight(double weight) {
    return weight > 0 && weight < limit;
  }

  /** What the histogram of each node has lacked, by the node's id. */
  private final class Losses {
    final double[] weights = new double[rows.buds.size()];

    /** How far from the node's mean the label of a light row is, at most. */
    final double[] distances = new double[rows.buds.size()];

    final double[] largestLabel = {0};
    private final Map<TreeNode, LearningNode> buds = new HashMap<>();

    Losses() {
      rows.buds.forEach(bud -> buds.put(bud.node, bud));
    }

    void add(BinnedPage page, RowState sheet, List<TreeNode> roots) {
      double[] targets = sheet.targets(page);
      for (int row = 0; row < page.rows(); row++) {
        largestLabel[0] = Math.max(largestLabel[0], Math.abs(targets[row]));
        for (int tree = 0; isLight(page.weight(row)) && tree < roots.size(); tree++) {
          addRow(page, row, targets[row], sheet.bags[tree].times(row), roots.get(tree));
        }
      }
    }

    private void addRow(BinnedPage page, int row, double label, int times, TreeNode root) {
      for (TreeNode node = root; times > 0 && node != null; node = rows.childOf(node, page, row)) {
        LearningNode bud = requireNonNull(buds.get(node));
        if (bud.cells != null) {
          weights[bud.id] += times * bud.cells.lostOf(page.weight(row));
          distances[bud.id] = Math.max(distances[bud.id], Math.abs(label - node.mean()));
        }
      }
    }

    boolean areNegligible(LearningNode bud) {
      if (weights[bud.id] == 0) {
        return true;
      }
      TreeNode node = bud.node;
      double spread = rules.impurity().weight(node.sums) * Math.abs(rules.impurity().of(node.sums));
      double distance = 1;
      if (rules.classes() == 0) {
        // Light rows also dilute the others. None of those can have more than the whole spread.
        double others =
            Math.min(largestLabel[0] + Math.abs(node.mean()), Math.sqrt(spread / limit));
        distance = Math.max(distances[bud.id], others);
      }
      return !bud.hasLightCategory && weights[bud.id] * distance * distance <= NEGLIGIBLE * spread;
    }
  }
}
