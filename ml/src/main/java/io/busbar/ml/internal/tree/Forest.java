package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.Program;
import io.busbar.ml.internal.loop.Rank;

/** Grows one tree, or many that are independent. */
record Forest(Rules rules, int trees) implements Program<Trees> {
  @Override
  public Trees run(Rank rank) {
    var grower = new Grower(rank, rules, BinnedRows.ofTraining(rank, rules, trees));
    return Trees.of(0, grower.grow(trees, rules.seed()));
  }
}
