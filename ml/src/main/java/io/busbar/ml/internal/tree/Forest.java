package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.RankContext;
import io.busbar.ml.internal.loop.RankProgram;
import java.util.List;
import java.util.function.Consumer;

/** Grows one tree, or many that are independent. */
record Forest(TreeConfig rules, int trees) implements RankProgram<TreeRoots> {
  @Override
  public TreeRoots run(RankContext rank) {
    var known = (TreeRoots) rank.checkpoints().loadCommon(rank.comm());
    BinnedRows rows =
        known == null
            ? BinnedRows.ofTraining(rank, rules, trees)
            : new BinnedRows(
                rank, 0, rules, new Binner(rules.arities(), known.thresholds()), trees);
    var grower = new TreeGrower(rank, rules, rows);
    Consumer<List<TreeNode>> pauseIfDue =
        roots -> {
          if (rank.checkpoints().isDueOnAll(rank.comm())) {
            grower.checkLightRows(roots);
            throw rank.checkpoints()
                .saveCommon(rank.comm(), new TreeRoots(0, roots, rows.bins.thresholds));
          }
        };
    return TreeRoots.of(
        0, grower.grow(trees, rules.seed(), known == null ? List.of() : known.roots(), pauseIfDue));
  }
}
