package io.busbar.ml.internal.compat;

import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.Vector;

/** Stores coefficients as this release of Spark does, since a sparse vector has other values. */
public final class ModelVectors {
  private ModelVectors() {}

  /**
   * For a linear SVM and the normal equations: dense, and from Spark 4.1 on whichever is smaller.
   */
  public static Vector of(double[] coefficients) {
    Vector dense = new DenseVector(coefficients);
    return SparkRelease.isAtLeast(4, 1) ? dense.compressed() : dense;
  }
}
