package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceClusters;
import io.busbar.ml.internal.device.DeviceRows;
import org.apache.spark.ml.linalg.BLAS$;

/**
 * The centroids of k-means, with what is precomputed to find a row's nearest. {@code clusters.cu}
 * reads the same arrays.
 *
 * <pre>
 * point: weights of the scores (count x width) | offsets (count) | norms (count x 6) | slack
 * norms: length | coarse and fine splitter | coarse, fine and last part of the squared length
 * </pre>
 *
 * <p>A sparse row's distance needs the centroid's squares in the columns that the row lacks: the
 * squared length minus the squares in the columns that it has. To avoid cancellation, each square
 * is split into three parts. The first two are rounded to grids so coarse that their sums are
 * exact, in any order. The remaining error is about 1e-47 of the squared length.
 *
 * @param positions the centroids, concatenated; for cosine distance, scaled to length 1
 */
public record Centroids(int count, int width, boolean cosine, double[] positions, double[] point) {
  private static final int LENGTH = 0;
  private static final int COARSE_SPLITTER = 1;
  private static final int FINE_SPLITTER = 2;
  private static final int COARSE = 3;
  private static final int FINE = 4;
  private static final int LAST = 5;
  private static final int NORM_FIELDS = 6;

  /** {@code centroids} holds the vectors, concatenated. */
  static Centroids of(double[] centroids, int width, boolean cosine) {
    int count = centroids.length / width;
    double[] point = new double[centroids.length + count + count * NORM_FIELDS + 1];
    var result = new Centroids(count, width, cosine, cosine ? centroids.clone() : centroids, point);
    for (int k = 0; k < count; k++) {
      result.computeNorms(k);
    }
    double terms = cosine ? result.scoreByAngle(centroids) : result.scoreByDistance();
    point[point.length - 1] = 8 * Math.ulp(1.0) * (width + 4.0) * terms;
    return result;
  }

  public static double squaredLength(double[] values, int from, int to) {
    return BLAS$.MODULE$.javaBLAS().ddot(to - from, values, from, 1, values, from, 1);
  }

  DeviceClusters on(DeviceRows rows) {
    return new DeviceClusters(rows, count, cosine, positions, point);
  }

  /** Returns a centroid's length before any normalization. */
  double length(int centroid) {
    return point[normsAt(centroid) + LENGTH];
  }

  /** Returns a bound on the rounding error in the difference of two scores. */
  double slack() {
    return point[point.length - 1];
  }

  /** Returns the squared distance between a centroid and a row that is scaled by {@code factor}. */
  double squaredDistance(RowBlock block, int row, double factor, int centroid) {
    double[] values = block.values();
    int start = centroid * width;
    if (block.isDense()) {
      return squaredDistance(values, block.start(row), factor, start);
    }
    int[] columns = block.columns();
    int norms = normsAt(centroid);
    double coarseSplitter = point[norms + COARSE_SPLITTER];
    double fineSplitter = point[norms + FINE_SPLITTER];
    double coarse = point[norms + COARSE];
    double fine = point[norms + FINE];
    double last = point[norms + LAST];
    double stored = 0;
    for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
      double coordinate = positions[start + columns[at]];
      double difference = values[at] * factor - coordinate;
      stored += difference * difference;
      double square = coordinate * coordinate;
      double high = rounded(square, coarseSplitter);
      double middle = rounded(square - high, fineSplitter);
      coarse -= high;
      fine -= middle;
      last -= square - high - middle;
    }
    return stored + Math.max(0, coarse + fine + last);
  }

  private double squaredDistance(double[] row, int from, double factor, int start) {
    double even = 0;
    double odd = 0;
    for (int j = 0; j < width - 1; j += 2) {
      double first = row[from + j] * factor - positions[start + j];
      double second = row[from + j + 1] * factor - positions[start + j + 1];
      even += first * first;
      odd += second * second;
    }
    double last =
        width % 2 == 0 ? 0 : row[from + width - 1] * factor - positions[start + width - 1];
    return even + odd + last * last;
  }

  private int normsAt(int centroid) {
    return positions.length + count + centroid * NORM_FIELDS;
  }

  /** Fills in a centroid's norms. For cosine distance, it also scales the centroid to length 1. */
  private void computeNorms(int centroid) {
    int start = centroid * width;
    double squared = squaredLength(positions, start, start + width);
    double length = Math.sqrt(squared);
    double coarseSplitter = powerOfTwoAbove(cosine ? 1 : squared);
    double fineSplitter = powerOfTwoAbove(width * Math.ulp(coarseSplitter));
    double coarse = 0;
    double fine = 0;
    double last = 0;
    for (int i = start; i < start + width; i++) {
      if (cosine) {
        positions[i] /= length;
      }
      double square = positions[i] * positions[i];
      double high = rounded(square, coarseSplitter);
      double middle = rounded(square - high, fineSplitter);
      coarse += high;
      fine += middle;
      last += square - high - middle;
    }
    double[] norms = {length, coarseSplitter, fineSplitter, coarse, fine, last};
    System.arraycopy(norms, 0, point, normsAt(centroid), NORM_FIELDS);
  }

  /**
   * Makes each score the negated dot product with a centroid. Returns the magnitude of a cosine's
   * terms, from which the slack follows.
   */
  private double scoreByAngle(double[] centroids) {
    for (int i = 0; i < centroids.length; i++) {
      point[i] = -centroids[i];
    }
    return 1;
  }

  /**
   * Makes each score the squared distance from a centroid, minus that from the centroids' mean,
   * which is linear in the row. Returns the magnitude of a score's terms for a row near the
   * centroids, from which the slack follows.
   */
  private double scoreByDistance() {
    double[] middle = new double[width];
    double[] largest = new double[width];
    for (int start = 0; start < positions.length; start += width) {
      for (int j = 0; j < width; j++) {
        middle[j] += positions[start + j] / count;
        largest[j] = Math.max(largest[j], Math.abs(positions[start + j]));
      }
    }
    double most = 0;
    for (int k = 0, start = 0; k < count; k++, start += width) {
      double offset = 0;
      double terms = 0;
      for (int j = 0; j < width; j++) {
        double difference = positions[start + j] - middle[j];
        point[start + j] = -2 * difference;
        offset += difference * (difference + 2 * middle[j]);
        terms += Math.abs(difference) * largest[j];
      }
      point[positions.length + k] = offset;
      most = Math.max(most, terms);
    }
    return most;
  }

  /**
   * Rounds a value to a multiple of the ulp of {@code splitter}, which is a larger power of two.
   */
  private static double rounded(double value, double splitter) {
    return (value + splitter) - splitter;
  }

  private static double powerOfTwoAbove(double value) {
    return Math.scalb(2.0, Math.getExponent(value));
  }
}
