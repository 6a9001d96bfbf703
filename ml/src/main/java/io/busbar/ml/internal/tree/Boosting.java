package io.busbar.ml.internal.tree;

import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.RankProgram;
import io.busbar.ml.internal.stage.FitStep;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Gradient boosting: each tree is fitted to the residuals of those before. An optional second input
 * is the validation set. Training stops once its error no longer falls by the tolerance.
 */
record Boosting(TreeConfig config, BoostLoss loss, int rounds, double step, double tolerance)
    implements RankProgram<TreeRoots> {
  /** Below this error, the tolerance is absolute. */
  private static final double SMALL_ERROR = 0.01;

  /**
   * The most nodes in one progress report to the driver. A fit with too many bins sends no reports.
   */
  private static final int MAX_REPORTED_NODES = 100_000;

  private static final int MAX_REPORTED_BINS = 4_000_000;

  double weightOf(int round) {
    return round == 0 ? 1 : step;
  }

  @Override
  public TreeRoots run(RankContext rank) {
    // A resumed fit reuses its thresholds. Recomputed rows may come in another order, which would
    // give different ones.
    var reported = (TreeRoots) rank.resumed();
    TreeRoots known =
        rank.checkpoints().loadReplicated(rank.comm()) instanceof TreeRoots all ? all : reported;
    BinnedRows rows =
        known == null
            ? BinnedRows.ofTraining(rank, config, 1)
            : new BinnedRows(rank, 0, config, new Binner(config.arities(), known.thresholds()), 1);
    boolean reportsProgress =
        IntStream.of(rows.binner.counts).asLongStream().sum() <= MAX_REPORTED_BINS;
    BinnedRows validation =
        rank.inputs().size() == 1 ? null : new BinnedRows(rank, 1, config, rows.binner, 0);
    List<BinnedRows> all = validation == null ? List.of(rows) : List.of(rows, validation);
    all.forEach(input -> input.startBoosting(loss));
    var grower = new TreeGrower(rank, config, rows);

    List<TreeNode> roots = new ArrayList<>(known == null ? List.of() : known.roots());
    int[] reportedCount = {reported == null ? 0 : reported.steps()};
    int bestCount = 0;
    double bestError = 0;
    for (int round = 0; round < rounds; round++) {
      if (round == roots.size()) {
        roots.addAll(grower.grow(1, config.seed() + round, List.of(), growing -> {}));
        if (reportsProgress) {
          rank.progressSink().accept(() -> unreported(roots, reportedCount, rows.binner));
        }
        if (round + 1 < rounds
            && rank.checkpoints().isDueOnAll(rank.comm(), new FitStep(round + 1, rounds))) {
          throw rank.checkpoints()
              .saveReplicated(rank.comm(), new TreeRoots(0, roots, rows.binner.thresholds));
        }
      }
      for (BinnedRows input : all) {
        input.boost(roots.get(round), weightOf(round), loss);
      }
      if (validation != null) {
        double[] sums = validation.error(loss);
        rank.comm().allReduce(sums, ReduceOp.SUM);
        double error = sums[0] / sums[1];
        if (round > 0 && bestError - error < tolerance * Math.max(error, SMALL_ERROR)) {
          break;
        } else if (round > 0 && !(error < bestError)) {
          continue;
        }
        bestError = error;
      }
      bestCount = round + 1;
    }
    return TreeRoots.of(0, roots.subList(0, bestCount));
  }

  /**
   * Returns the next trees that the driver does not have yet, and advances {@code
   * reportedCount[0]}.
   */
  private static TreeRoots unreported(List<TreeNode> roots, int[] reportedCount, Binner binner) {
    int first = reportedCount[0];
    for (int nodes = 0; reportedCount[0] < roots.size(); reportedCount[0]++) {
      nodes += roots.get(reportedCount[0]).size();
      if (nodes > MAX_REPORTED_NODES) {
        break;
      }
    }
    List<TreeNode> more = List.copyOf(roots.subList(first, reportedCount[0]));
    return first == 0 ? new TreeRoots(0, more, binner.thresholds) : TreeRoots.of(first, more);
  }
}
