package io.busbar.ml.internal.compat;

import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.Vector;

/**
 * Chooses dense or sparse coefficients as the running Spark release does. Users can see the
 * difference, in a vector's {@code values}.
 */
public final class ModelVectors {
  private ModelVectors() {}

  /**
   * For a linear SVM and the normal equations: dense before Spark 4.1, and then whichever is
   * smaller.
   */
  public static Vector of(double[] coefficients) {
    Vector dense = new DenseVector(coefficients);
    return SparkRelease.isAtLeast(4, 1) ? dense.compressed() : dense;
  }
}
