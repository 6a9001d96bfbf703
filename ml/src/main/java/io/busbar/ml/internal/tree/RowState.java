package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;

/** What changes about the rows of a page. */
final class RowState implements SpillableStore.Sized {
  private static final long serialVersionUID = 1;

  /** One for each tree that grows. */
  BaggedRows[] baggedRows = {};

  /** In boosting, the sum of the trees so far. */
  double[] predictions = {};

  /** In boosting, what the next tree learns. */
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
