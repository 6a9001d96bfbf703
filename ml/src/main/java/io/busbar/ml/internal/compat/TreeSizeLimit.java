package io.busbar.ml.internal.compat;

import java.util.List;
import org.apache.spark.ml.tree.Node;
import org.apache.spark.ml.tree.TreeConfig$;
import org.apache.spark.util.SizeEstimator;

/**
 * The size at which a Spark Connect server, from Spark 4.1 on, may make MLlib stop growing trees.
 */
public final class TreeSizeLimit {
  private TreeSizeLimit() {}

  public static boolean allows(List<Node> roots) {
    long limit =
        SparkRelease.isAtLeast(4, 1)
            ? TreeConfig$.MODULE$.trainingEarlyStopModelSizeThresholdInBytes()
            : 0;
    return limit <= 0 || SizeEstimator.estimate(roots) <= limit;
  }
}
