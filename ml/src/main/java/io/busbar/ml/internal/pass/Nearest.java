package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.Block;

/**
 * Finds the nearest of some centres for each row. Not thread-safe.
 *
 * <p>The nearest is the one of lowest linear score, so it costs a matrix product. The scores are
 * taken about the centres' mean, and the cost is then computed directly: else data that lies far
 * from the origin would lose its digits.
 */
final class Nearest {
  /** Closer scores are settled by distance, so that a tie goes to the first centre, as in MLlib. */
  private static final double NEAR_TIE = 1e-9;

  private final int width;
  private final int count;
  private final boolean cosine;
  private final double[] centres;
  private final double[] point;
  final Products products;

  /** Hears of each row's centre and cost, and what the row must be multiplied by to count. */
  interface Visitor {
    void visit(Block block, int row, int centre, double cost, double factor);
  }

  Nearest(double[] centres, int width, boolean cosine) {
    this.width = width;
    this.cosine = cosine;
    this.centres = centres;
    count = centres.length / width;
    point = pointOf(centres, width, cosine);
    products = new Products(count, width);
  }

  /** Returns the weights and offsets of the scores, and then each centre's squared length. */
  static double[] pointOf(double[] centres, int width, boolean cosine) {
    int count = centres.length / width;
    double[] middle = new double[width];
    for (int i = 0; i < centres.length && !cosine; i++) {
      middle[i % width] += centres[i] / count;
    }
    double[] point = new double[centres.length + 2 * count];
    for (int k = 0, start = 0; k < count; k++, start += width) {
      double squared = Centres.squaredLength(centres, start, start + width);
      double factor = cosine ? -1 / Math.sqrt(squared) : -2;
      double offset = 0;
      for (int j = 0; j < width; j++) {
        double away = centres[start + j] - middle[j];
        point[start + j] = factor * away;
        offset += away * (away + 2 * middle[j]);
      }
      point[centres.length + k] = cosine ? 0 : offset;
      point[centres.length + count + k] = squared;
    }
    return point;
  }

  void forEach(Iterable<Block> blocks, Visitor visitor) {
    for (Block block : blocks) {
      for (int first = 0, rows; (rows = products.sliceAt(block, first)) > 0; first += rows) {
        products.score(block, first, rows, point);
        for (int r = 0; r < rows; r++) {
          visit(block, first + r, r * count, visitor);
        }
      }
    }
  }

  private void visit(Block block, int row, int at, Visitor visitor) {
    double[] scores = products.scores;
    int best = 0;
    for (int k = 1; k < count; k++) {
      best = scores[at + k] < scores[at + best] ? k : best;
    }
    if (cosine) {
      double length =
          Math.sqrt(Centres.squaredLength(block.values(), block.start(row), block.start(row + 1)));
      visitor.visit(block, row, best, 1 + scores[at + best] / length, 1 / length);
    } else {
      double cost = squaredDistance(block, row, best);
      double close = scores[at + best] + NEAR_TIE * (Math.abs(scores[at + best]) + cost);
      int first = best;
      for (int k = 0; k < count; k++) {
        if (k != first && scores[at + k] <= close) {
          double other = squaredDistance(block, row, k);
          if (other < cost || (other == cost && k < best)) {
            best = k;
            cost = other;
          }
        }
      }
      visitor.visit(block, row, best, cost, 1);
    }
  }

  private double squaredDistance(Block block, int row, int centre) {
    double[] values = block.values();
    int start = centre * width;
    if (block.isDense()) {
      return Centres.squaredDistance(values, block.start(row), centres, start, width);
    }
    int[] columns = block.columns();
    double stored = 0;
    double covered = 0;
    for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
      double coordinate = centres[start + columns[at]];
      stored += (values[at] - coordinate) * (values[at] - coordinate);
      covered += coordinate * coordinate;
    }
    return stored + Math.max(0, point[centres.length + count + centre] - covered);
  }
}
