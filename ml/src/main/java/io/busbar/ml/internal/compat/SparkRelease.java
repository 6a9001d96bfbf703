package io.busbar.ml.internal.compat;

import org.apache.spark.util.VersionUtils;

/** The version of Spark at run time. */
final class SparkRelease {
  private SparkRelease() {}

  static boolean isAtLeast(int major, int minor) {
    String version = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    int own = VersionUtils.majorVersion(version);
    return own > major || (own == major && VersionUtils.minorVersion(version) >= minor);
  }
}
