package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Checks that no split depended on weights too small for the fixed-point cells of {@link
 * BinStatistics}, which have one scale for all weights of a node.
 *
 * <p>A weight is tiny if it is under 2^-40 of the total. Every other weight keeps about 20 bits or
 * more in any node. After the trees have grown, each row of tiny weight is sent down them, and each
 * node sums the weight that its histogram lost. Losing a weight w changes a split's gain by about w
 * / W times the squared distance of the label from the mean, where W is the node's weight; for
 * classes that distance is 1. If this is not negligible beside the node's impurity, the fit falls
 * back to MLlib.
 */
final class NegligibleWeightCheck {
  /** A weight of fewer fixed-point units than this has lost bits that matter. */
  static final double MIN_PRECISE_UNITS = 0x1p20;

  private static final double TINY_WEIGHT_SHARE = 0x1p-40;

  /** The error that a gain may have, as a fraction of the node's impurity. */
  private static final double NEGLIGIBLE = 0x1p-16;

  private final Communicator comm;
  private final TreeConfig config;
  private final BinnedRows rows;
  private final double limit;
  private final boolean hasTinyWeights;

  /** All ranks must call this. {@code weight} is the total weight of the rows. */
  NegligibleWeightCheck(Communicator comm, TreeConfig config, BinnedRows rows, double weight) {
    this.comm = comm;
    this.config = config;
    this.rows = rows;
    limit = TINY_WEIGHT_SHARE * weight;
    hasTinyWeights =
        rows.weighted && !VariableLengthCollectives.allTrue(comm, !hasLocalTinyWeights());
  }

  /**
   * Checks the trees that have just grown. All ranks must call this, and either all throw or none.
   */
  void check(List<TreeNode> roots) {
    if (!hasTinyWeights) {
      return;
    }
    var errors = new TruncationErrors();
    rows.forEachPage((page, state) -> errors.add(page, state, roots));
    comm.allReduce(errors.weights, ReduceOp.SUM);
    comm.allReduce(errors.distances, ReduceOp.MAX);
    comm.allReduce(errors.largestLabel, ReduceOp.MAX);
    VariableLengthCollectives.fallBackUnless(
        comm,
        rows.nodes.stream().allMatch(errors::areNegligible),
        "its weights differ too much in size for Busbar's histograms");
  }

  private boolean hasLocalTinyWeights() {
    boolean[] found = {false};
    rows.forEachPage(
        (page, state) -> {
          for (double weight : page.weights) {
            found[0] |= hasTinyWeight(weight);
          }
        });
    return found[0];
  }

  private boolean hasTinyWeight(double weight) {
    return weight > 0 && weight < limit;
  }

  /** The weight that each node's histogram has lost, by node id. */
  private final class TruncationErrors {
    final double[] weights = new double[rows.nodes.size()];

    /** The largest distance between the node's mean and the label of a row of tiny weight. */
    final double[] distances = new double[rows.nodes.size()];

    final double[] largestLabel = {0};
    private final Map<TreeNode, LearningNode> nodes = new HashMap<>();

    TruncationErrors() {
      rows.nodes.forEach(node -> nodes.put(node.treeNode, node));
    }

    void add(BinnedPage page, RowState state, List<TreeNode> roots) {
      double[] targets = state.targets(page);
      for (int row = 0; row < page.rows(); row++) {
        largestLabel[0] = Math.max(largestLabel[0], Math.abs(targets[row]));
        for (int tree = 0; hasTinyWeight(page.weight(row)) && tree < roots.size(); tree++) {
          addRow(page, row, targets[row], state.baggedRows[tree].sampleCount(row), roots.get(tree));
        }
      }
    }

    private void addRow(BinnedPage page, int row, double label, int sampleCount, TreeNode root) {
      for (TreeNode treeNode = root;
          sampleCount > 0 && treeNode != null;
          treeNode = rows.childOf(treeNode, page, row)) {
        LearningNode node = requireNonNull(nodes.get(treeNode));
        if (node.stats != null) {
          weights[node.id] += sampleCount * node.stats.truncatedWeight(page.weight(row));
          distances[node.id] = Math.max(distances[node.id], Math.abs(label - treeNode.mean()));
        }
      }
    }

    boolean areNegligible(LearningNode node) {
      if (weights[node.id] == 0) {
        return true;
      }
      TreeNode treeNode = node.treeNode;
      double spread =
          config.impurity().weight(treeNode.sums) * Math.abs(config.impurity().of(treeNode.sums));
      double distance = 1;
      if (config.classes() == 0) {
        // A lost weight also changes the share of the other rows. None of those can contribute more
        // than the node's whole spread, which bounds their distance.
        double others =
            Math.min(largestLabel[0] + Math.abs(treeNode.mean()), Math.sqrt(spread / limit));
        distance = Math.max(distances[node.id], others);
      }
      return !node.hasTinyWeightCategory
          && weights[node.id] * distance * distance <= NEGLIGIBLE * spread;
    }
  }
}
