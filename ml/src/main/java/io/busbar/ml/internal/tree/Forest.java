package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.Program;
import io.busbar.ml.internal.loop.Rank;
import java.util.List;
import java.util.function.Consumer;

/** Grows one tree, or many that are independent. */
record Forest(Rules rules, int trees) implements Program<Trees> {
  @Override
  public Trees run(Rank rank) {
    var known = (Trees) rank.checkpoints().loadCommon(rank.comm());
    BinnedRows rows =
        known == null
            ? BinnedRows.ofTraining(rank, rules, trees)
            : new BinnedRows(rank, 0, rules, new Bins(rules.arities(), known.thresholds()), trees);
    var grower = new Grower(rank, rules, rows);
    Consumer<List<Node>> pauseIfDue =
        roots -> {
          if (rank.checkpoints().isDueOnAll(rank.comm())) {
            grower.checkLightRows(roots);
            throw rank.checkpoints()
                .saveCommon(rank.comm(), new Trees(0, roots, rows.bins.thresholds));
          }
        };
    return Trees.of(
        0, grower.grow(trees, rules.seed(), known == null ? List.of() : known.roots(), pauseIfDue));
  }
}
