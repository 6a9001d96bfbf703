package io.busbar.ml.internal.compat;

import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.util.VersionUtils;

/** Stores coefficients as this release of Spark does, since a sparse vector has other values. */
public final class ModelVectors {
  private ModelVectors() {}

  /**
   * For a linear SVM and the normal equations: dense, and from Spark 4.1 on whichever is smaller.
   */
  public static Vector of(double[] coefficients) {
    String version = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    int major = VersionUtils.majorVersion(version);
    Vector dense = new DenseVector(coefficients);
    return major < 4 || (major == 4 && VersionUtils.minorVersion(version) == 0)
        ? dense
        : dense.compressed();
  }
}
