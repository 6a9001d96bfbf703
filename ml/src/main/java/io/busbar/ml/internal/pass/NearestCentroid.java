package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;

/**
 * Finds the nearest of some centres for each row. Not thread-safe.
 *
 * <p>The nearest is the one of lowest linear score, so it costs a matrix product. Scores lose
 * digits far from zero, so the cost is computed from differences, and so is the choice among scores
 * that rounding may have put out of order. A tie goes to the first centre, as in MLlib.
 */
final class NearestCentroid {
  /** Distances this close, for their size, are compared too. */
  private static final double NEAR_TIE = 1e-9;

  /** From here on, one minus a cosine keeps enough digits, and its ties are MLlib's. */
  private static final double WIDE_ANGLE = 1.0 / 64;

  private final Centroids centroids;
  private final BlockProducts products;

  /** Hears of each row's centre and cost, and what the row must be multiplied by to count. */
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
    // One minus the cosine is half the squared distance of the directions.
    visitor.visit(block, row, best, centroids.cosine() ? cost / 2 : cost, factor);
  }
}
