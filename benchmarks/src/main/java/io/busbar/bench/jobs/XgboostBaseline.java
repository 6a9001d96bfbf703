package io.busbar.bench.jobs;

import java.util.Map;
import ml.dmlc.xgboost4j.java.DMatrix;
import ml.dmlc.xgboost4j.java.XGBoost;
import ml.dmlc.xgboost4j.java.XGBoostError;
import org.apache.spark.ml.classification.GBTClassifier;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * XGBoost's histogram method, in the driver's process while the executors are idle. It starts from
 * an array of floats, so it pays nothing for Spark.
 */
final class XgboostBaseline {
  private final float[] features;
  private final float[] labels;
  private final int width;
  private final int rounds;
  private final Map<String, Object> parameters;

  XgboostBaseline(Dataset<Row> data, GBTClassifier equivalent, int threads) {
    width = data.first().<Vector>getAs("features").size();
    labels = new float[Math.toIntExact(data.count())];
    features = new float[Math.multiplyExact(labels.length, width)];
    var rows = data.select("features", "label").toLocalIterator();
    for (int i = 0; i < labels.length; i++) {
      Row row = rows.next();
      labels[i] = (float) row.getDouble(1);
      for (int j = 0; j < width; j++) {
        features[i * width + j] = (float) row.<Vector>getAs(0).apply(j);
      }
    }
    rounds = equivalent.getMaxIter();
    parameters =
        Map.of(
            "objective",
            "binary:logistic",
            "tree_method",
            "hist",
            "max_depth",
            equivalent.getMaxDepth(),
            "max_bin",
            equivalent.getMaxBins(),
            "eta",
            equivalent.getStepSize(),
            "nthread",
            threads);
    // A warm-up, which loads the native library.
    seconds();
  }

  /** Times one fit. */
  double seconds() {
    try {
      long start = System.nanoTime();
      var matrix = new DMatrix(features, labels.length, width, Float.NaN);
      matrix.setLabel(labels);
      XGBoost.train(matrix, parameters, rounds, Map.of(), null, null).dispose();
      matrix.dispose();
      return (System.nanoTime() - start) / 1e9;
    } catch (XGBoostError e) {
      throw new IllegalStateException("XGBoost has failed.", e);
    }
  }
}
