package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;

/** The mutable state of a page's rows. */
final class RowState implements SpillableStore.Sized {
  private static final long serialVersionUID = 1;

  /** One for each tree that is growing. */
  BaggedRows[] baggedRows = {};

  /** In boosting, the prediction of the trees so far. */
  double[] predictions = {};

  /** In boosting, the targets of the next tree. */
  double[] residuals = {};

  double[] targets(BinnedPage page) {
    return residuals.length == 0 ? page.labels : residuals;
  }

  @Override
  public long bytes() {
    return Arrays.stream(baggedRows).mapToLong(BaggedRows::bytes).sum()
        + (long) Double.BYTES * (predictions.length + residuals.length);
  }
}
