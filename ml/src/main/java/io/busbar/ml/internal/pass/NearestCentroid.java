package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;

/**
 * Finds each row's nearest centroid on the CPU. Not thread-safe.
 *
 * <p>The nearest centroid has the lowest linear score, so the search is a matrix product. Scores
 * lose digits far from zero. So the cost is computed from coordinate differences, and so is the
 * choice among scores that rounding may have reordered. A tie goes to the first centroid, as in
 * MLlib.
 */
final class NearestCentroid {
  /**
   * Scores that differ by less than this fraction of the cost are also compared by exact distance.
   */
  private static final double NEAR_TIE = 1e-9;

  /**
   * From this cosine distance on, the score itself is precise enough, and breaks ties as MLlib
   * does.
   */
  private static final double WIDE_ANGLE = 1.0 / 64;

  private final Centroids centroids;
  private final BlockProducts products;

  /**
   * Receives each row's centroid and cost. {@code factor} scales the row to length 1 for cosine
   * distance, and is otherwise 1.
   */
  interface Visitor {
    void visit(RowBlock block, int row, int centroid, double cost, double factor);
  }

  NearestCentroid(Centroids centroids) {
    this.centroids = centroids;
    products = new BlockProducts(centroids.count(), centroids.width());
  }

  void forEach(Iterable<RowBlock> blocks, Visitor visitor) {
    for (RowBlock block : blocks) {
      for (int first = 0, rows; (rows = products.sliceAt(block, first)) > 0; first += rows) {
        products.score(block, first, rows, centroids.point());
        for (int r = 0; r < rows; r++) {
          visit(block, first + r, r * centroids.count(), visitor);
        }
      }
    }
  }

  private void visit(RowBlock block, int row, int at, Visitor visitor) {
    double[] scores = products.scores;
    int count = centroids.count();
    double factor = 1;
    if (centroids.cosine()) {
      double length =
          Math.sqrt(
              Centroids.squaredLength(block.values(), block.start(row), block.start(row + 1)));
      factor = 1 / length;
      for (int k = 0; k < count; k++) {
        scores[at + k] = 1 + scores[at + k] / centroids.length(k) / length;
      }
    }
    int best = 0;
    for (int k = 1; k < count; k++) {
      best = scores[at + k] < scores[at + best] ? k : best;
    }
    if (centroids.cosine() && scores[at + best] >= WIDE_ANGLE) {
      visitor.visit(block, row, best, scores[at + best], factor);
      return;
    }
    double cost = centroids.squaredDistance(block, row, factor, best);
    double close = scores[at + best] + centroids.slack() + NEAR_TIE * cost;
    int first = best;
    for (int k = 0; k < count; k++) {
      if (k != first && scores[at + k] <= close) {
        double other = centroids.squaredDistance(block, row, factor, k);
        if (other < cost || (other == cost && k < best)) {
          best = k;
          cost = other;
        }
      }
    }
    // The cosine distance is half the squared distance between the unit vectors.
    visitor.visit(block, row, best, centroids.cosine() ? cost / 2 : cost, factor);
  }
}
