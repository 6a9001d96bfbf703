package io.busbar.ml.internal.tree;

import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.loop.RankContext;
import io.busbar.ml.internal.loop.RankProgram;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Grows trees that each learn what those before have left. A second input is for validation: it
 * stops the fit once its error no longer falls by the tolerance.
 */
record Boosting(TreeConfig rules, BoostLoss loss, int rounds, double step, double tolerance)
    implements RankProgram<TreeRoots> {
  /** Below this error, the tolerance is absolute. */
  private static final double SMALL_ERROR = 0.01;

  /** One message to the driver takes no more. */
  private static final int MAX_SAVED_NODES = 100_000;

  private static final int MAX_SAVED_BINS = 4_000_000;

  double weightOf(int round) {
    return round == 0 ? 1 : step;
  }

  @Override
  public TreeRoots run(RankContext rank) {
    // Rows that were computed again may come in another order, and would give other thresholds.
    var reported = (TreeRoots) rank.resumed();
    TreeRoots known =
        rank.checkpoints().loadCommon(rank.comm()) instanceof TreeRoots all ? all : reported;
    BinnedRows rows =
        known == null
            ? BinnedRows.ofTraining(rank, rules, 1)
            : new BinnedRows(rank, 0, rules, new Binner(rules.arities(), known.thresholds()), 1);
    boolean saves = IntStream.of(rows.bins.counts).asLongStream().sum() <= MAX_SAVED_BINS;
    BinnedRows held =
        rank.inputs().size() == 1 ? null : new BinnedRows(rank, 1, rules, rows.bins, 0);
    List<BinnedRows> all = held == null ? List.of(rows) : List.of(rows, held);
    all.forEach(input -> input.startBoosting(loss));
    var grower = new TreeGrower(rank, rules, rows);

    List<TreeNode> roots = new ArrayList<>(known == null ? List.of() : known.roots());
    int[] saved = {reported == null ? 0 : reported.steps()};
    int useful = 0;
    double least = 0;
    for (int round = 0; round < rounds; round++) {
      if (round == roots.size()) {
        roots.addAll(grower.grow(1, rules.seed() + round, List.of(), growing -> {}));
        if (saves) {
          rank.reached().accept(() -> unsaved(roots, saved, rows.bins));
        }
        if (round + 1 < rounds && rank.checkpoints().isDueOnAll(rank.comm())) {
          throw rank.checkpoints()
              .saveCommon(rank.comm(), new TreeRoots(0, roots, rows.bins.thresholds));
        }
      }
      for (BinnedRows input : all) {
        input.boost(roots.get(round), weightOf(round), loss);
      }
      if (held != null) {
        double[] sums = held.error(loss);
        rank.comm().allReduce(sums, ReduceOp.SUM);
        double error = sums[0] / sums[1];
        if (round > 0 && least - error < tolerance * Math.max(error, SMALL_ERROR)) {
          break;
        } else if (round > 0 && !(error < least)) {
          continue;
        }
        least = error;
      }
      useful = round + 1;
    }
    return TreeRoots.of(0, roots.subList(0, useful));
  }

  /** Returns the next trees that the driver lacks, and counts them as saved. */
  private static TreeRoots unsaved(List<TreeNode> roots, int[] saved, Binner bins) {
    int first = saved[0];
    for (int nodes = 0; saved[0] < roots.size(); saved[0]++) {
      nodes += roots.get(saved[0]).size();
      if (nodes > MAX_SAVED_NODES) {
        break;
      }
    }
    List<TreeNode> more = List.copyOf(roots.subList(first, saved[0]));
    return first == 0 ? new TreeRoots(0, more, bins.thresholds) : TreeRoots.of(first, more);
  }
}
