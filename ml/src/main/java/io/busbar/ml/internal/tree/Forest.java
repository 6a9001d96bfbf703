package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.RankProgram;
import io.busbar.ml.internal.stage.FitStep;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Grows a decision tree, or the independent trees of a random forest. */
record Forest(TreeConfig config, int trees) implements RankProgram<TreeRoots> {
  @Override
  public TreeRoots run(RankContext rank) {
    var known = (TreeRoots) rank.checkpoints().loadReplicated(rank.comm());
    BinnedRows rows =
        known == null
            ? BinnedRows.ofTraining(rank, config, trees)
            : new BinnedRows(
                rank, 0, config, new Binner(config.arities(), known.thresholds()), trees);
    var grower = new TreeGrower(rank, config, rows);
    var groups = new AtomicInteger();
    Consumer<List<TreeNode>> pauseIfDue =
        roots -> {
          if (rank.checkpoints()
              .isDueOnAll(rank.comm(), new FitStep(groups.incrementAndGet(), 0))) {
            grower.checkTinyWeights(roots);
            throw rank.checkpoints()
                .saveReplicated(rank.comm(), new TreeRoots(0, roots, rows.binner.thresholds));
          }
        };
    return TreeRoots.of(
        0,
        grower.grow(trees, config.seed(), known == null ? List.of() : known.roots(), pauseIfDue));
  }
}
