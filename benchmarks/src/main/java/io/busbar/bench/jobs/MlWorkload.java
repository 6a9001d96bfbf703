package io.busbar.bench.jobs;

import java.util.Locale;
import java.util.stream.DoubleStream;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.classification.LinearSVCModel;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.recommendation.ALS;
import org.apache.spark.ml.recommendation.ALSModel;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.tree.TreeEnsembleModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** A fit that the benchmark times. Its tolerance is 0, so that both sides take every step. */
public enum MlWorkload {
  SPARSE_LOGISTIC("classification.LogisticRegression", "maxIter=30 tol=0 regParam=0.01"),
  LOGISTIC("classification.LogisticRegression", "maxIter=100 tol=0"),
  SVC("classification.LinearSVC", "maxIter=50 tol=0 regParam=0.01"),
  LINEAR("regression.LinearRegression", "labelCol=\"class\" regParam=0.01"),
  KMEANS("clustering.KMeans", "k=10 maxIter=20 tol=0 seed=1"),
  PCA("feature.PCA", "k=50 inputCol=\"features\""),
  TABLE_BOOSTED("classification.GBTClassifier", "maxIter=50 maxDepth=6"),
  TABLE_FOREST("classification.RandomForestClassifier", "numTrees=50 maxDepth=10"),
  ALS_EXPLICIT("recommendation.ALS", "rank=32"),
  ALS_IMPLICIT("recommendation.ALS", "rank=32 implicitPrefs=true"),
  LARGE_MULTINOMIAL("classification.LogisticRegression", "labelCol=\"class\" maxIter=50 tol=0"),
  LARGE_KMEANS("clustering.KMeans", "k=10 maxIter=20 tol=0 seed=1"),
  LARGE_TABLE_BOOSTED("classification.GBTClassifier", "maxIter=50 maxDepth=6"),
  LARGE_ALS_EXPLICIT("recommendation.ALS", "rank=32");

  public static final String MLLIB = "org.apache.spark.ml.";
  public static final String BUSBAR = "io.busbar.ml.";

  private static final double CHECKED_SHARE = 0.1;

  private final String estimator;
  private final String parameters;

  MlWorkload(String estimator, String parameters) {
    this.estimator = estimator;
    this.parameters = parameters;
  }

  /**
   * Makes an estimator by its class's name, with parameters such as {@code k=2 initMode="random"}.
   */
  public static Estimator<?> create(String className, String parameters)
      throws ReflectiveOperationException {
    Estimator<?> made =
        Class.forName(className).asSubclass(Estimator.class).getConstructor().newInstance();
    for (String pair : parameters.split(" ", -1)) {
      if (!pair.isEmpty()) {
        Param<Object> param = made.getParam(pair.substring(0, pair.indexOf('=')));
        String value = pair.substring(pair.indexOf('=') + 1);
        made.set(
            param,
            param.jsonDecode(
                param instanceof DoubleParam ? Double.valueOf(value).toString() : value));
      }
    }
    return made;
  }

  Estimator<?> from(String library) throws ReflectiveOperationException {
    return create(library + estimator, parameters);
  }

  /**
   * Returns the objective after each step. For a model without such a history, returns one measure
   * of its quality.
   */
  public static double[] objectives(Model<?> model) {
    if (model instanceof LogisticRegressionModel logistic) {
      return logistic.summary().objectiveHistory();
    } else if (model instanceof LinearSVCModel svc) {
      return svc.summary().objectiveHistory();
    } else if (model instanceof LinearRegressionModel linear) {
      double[] history = linear.summary().objectiveHistory();
      return history.length > 1 ? history : new double[] {linear.summary().meanSquaredError()};
    } else if (model instanceof KMeansModel clusters) {
      return new double[] {clusters.summary().trainingCost()};
    }
    return new double[] {DoubleStream.of(((PCAModel) model).explainedVariance().values()).sum()};
  }

  /**
   * Returns the final objective; or, for a model that keeps none, its squared error on these rows.
   */
  static double objective(Model<?> model, Dataset<Row> data) {
    if (model instanceof TreeEnsembleModel || model instanceof ALSModel) {
      String truth = model instanceof ALSModel ? "rating" : "label";
      return model
          .transform(data.sample(CHECKED_SHARE, 1))
          .selectExpr("avg(pow(prediction - " + truth + ", 2))")
          .first()
          .getDouble(0);
    }
    double[] all = objectives(model);
    return all[all.length - 1];
  }

  public static int steps(Model<?> model) {
    if (model instanceof TreeEnsembleModel<?> ensemble) {
      return ensemble.treeWeights().length;
    } else if (model instanceof ALSModel && model.parent() instanceof ALS als) {
      return als.getMaxIter();
    }
    return model instanceof KMeansModel clusters
        ? clusters.summary().numIter()
        : objectives(model).length - 1;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
