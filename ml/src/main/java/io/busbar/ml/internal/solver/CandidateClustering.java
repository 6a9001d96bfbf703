package io.busbar.ml.internal.solver;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.spark.mllib.clustering.LocalKMeans;
import org.apache.spark.mllib.clustering.VectorWithNorm;
import org.apache.spark.mllib.linalg.BLAS;
import org.apache.spark.mllib.linalg.DenseVector;

/**
 * The last phase of k-means||: clusters the weighted candidates by k-means++ and Lloyd's algorithm.
 * It gives the same centroids as MLlib's {@code LocalKMeans}. But it recomputes a centroid's
 * distances only when that has moved, and to many candidates at once.
 */
final class CandidateClustering {
  private static final int STEPS = 30;
  private static final long MAX_DISTANCES = 16 << 20;

  private final List<double[]> points;
  private final double[] weights;
  private final Random random = new Random(0);

  /** The points, transposed, so that the JIT vectorizes the loops over them. */
  private final double[][] columns;

  private final double[][] centroids;

  /** For each centroid, its squared distance to each point. */
  private final double[][] distances;

  private CandidateClustering(List<double[]> points, double[] weights, int count) {
    this.points = points;
    this.weights = weights;
    columns = new double[points.get(0).length][];
    Arrays.setAll(columns, j -> points.stream().mapToDouble(point -> point[j]).toArray());
    centroids = new double[count][0];
    distances = new double[count][points.size()];
  }

  static List<double[]> cluster(List<double[]> points, double[] weights, int count) {
    if ((long) count * points.size() > MAX_DISTANCES) {
      return byMllib(points, weights, count);
    }
    var candidates = new CandidateClustering(points, weights, count);
    candidates.drawCentroids();
    int[] before = {};
    for (int step = 0; step < STEPS; step++) {
      int[] nearest = candidates.nearest();
      candidates.moveCentroids(nearest);
      if (Arrays.equals(nearest, before)) {
        break;
      }
      before = nearest;
    }
    return List.of(candidates.centroids);
  }

  static List<double[]> byMllib(List<double[]> points, double[] weights, int count) {
    var all = points.stream().map(VectorWithNorm::new).toArray(VectorWithNorm[]::new);
    return Stream.of(LocalKMeans.kMeansPlusPlus(0, all, weights, count, STEPS))
        .map(centroid -> centroid.vector().toArray())
        .toList();
  }

  private void drawCentroids() {
    setCentroid(0, draw(weights));
    double[] costs = distances[0].clone();
    double[] chances = new double[costs.length];
    for (int k = 1; k < centroids.length; k++) {
      Arrays.setAll(chances, p -> weights[p] * costs[p]);
      setCentroid(k, draw(chances));
      double[] more = distances[k];
      Arrays.setAll(costs, p -> Math.min(costs[p], more[p]));
    }
  }

  private double[] draw(double[] chances) {
    double mark = random.nextDouble() * DoubleStream.of(chances).reduce(0, Double::sum);
    int point = 0;
    for (double passed = chances[0]; passed < mark && point < chances.length - 1; ) {
      passed += chances[++point];
    }
    return points.get(point);
  }

  private int[] nearest() {
    int[] nearest = new int[points.size()];
    double[] least = distances[0].clone();
    for (int k = 1; k < centroids.length; k++) {
      for (int p = 0; p < least.length; p++) {
        if (distances[k][p] < least[p]) {
          least[p] = distances[k][p];
          nearest[p] = k;
        }
      }
    }
    return nearest;
  }

  /**
   * Uses MLlib's BLAS calls, to match its result bit for bit. A centroid without weight is replaced
   * by a random point.
   */
  private void moveCentroids(int[] nearest) {
    double[][] sums = new double[centroids.length][columns.length];
    double[] totals = new double[centroids.length];
    for (int p = 0; p < nearest.length; p++) {
      BLAS.axpy(weights[p], new DenseVector(points.get(p)), new DenseVector(sums[nearest[p]]));
      totals[nearest[p]] += weights[p];
    }
    for (int k = 0; k < centroids.length; k++) {
      if (totals[k] == 0) {
        setCentroid(k, points.get(random.nextInt(points.size())));
      } else {
        BLAS.scal(1 / totals[k], new DenseVector(sums[k]));
        setCentroid(k, sums[k]);
      }
    }
  }

  private void setCentroid(int centroid, double[] position) {
    if (!Arrays.equals(position, centroids[centroid])) {
      centroids[centroid] = position;
      Arrays.fill(distances[centroid], 0);
      for (int j = 0; j < position.length; j++) {
        addSquares(columns[j], position[j], distances[centroid]);
      }
    }
  }

  private static void addSquares(double[] column, double coordinate, double[] sums) {
    for (int p = 0; p < sums.length; p++) {
      double difference = column[p] - coordinate;
      sums[p] += difference * difference;
    }
  }
}
