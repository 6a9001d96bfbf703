package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.Shelf;
import java.util.Arrays;

/** What changes about the rows of a page. */
final class Sheet implements Shelf.Sized {
  private static final long serialVersionUID = 1;

  /** One for each tree that grows. */
  Bag[] bags = {};

  /** In boosting, the sum of the trees so far. */
  double[] predictions = {};

  /** In boosting, what the next tree learns. */
  double[] residuals = {};

  double[] targets(Page page) {
    return residuals.length == 0 ? page.labels : residuals;
  }

  @Override
  public long bytes() {
    return Arrays.stream(bags).mapToLong(Bag::bytes).sum()
        + (long) Double.BYTES * (predictions.length + residuals.length);
  }
}
