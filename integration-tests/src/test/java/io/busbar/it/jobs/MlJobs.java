package io.busbar.it.jobs;

import io.busbar.bench.jobs.MlWorkload;
import io.busbar.ml.classification.LogisticRegression;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.MlData;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.classification.ClassificationModel;
import org.apache.spark.ml.classification.LinearSVCModel;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.regression.LinearRegressionSummary;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;

/** Fits with MLlib and with Busbar, and says how the models differ. */
public final class MlJobs {
  public static final Job VERSUS = Job.of(MlJobs::versus);
  public static final Job FROM_AN_INITIAL_MODEL = Job.of(MlJobs::fromAnInitialModel);
  public static final Job BAD_INPUT = Job.of(MlJobs::badInput);
  public static final Job SETTINGS = Job.of(MlJobs::settings);

  /** A prediction whose two best classes are closer than this is a near tie. */
  private static final double NEAR_TIE = 1e-2;

  private MlJobs() {}

  static Dataset<Row> input(Driver driver, String name) {
    if (!driver.inputs.containsKey(name)) {
      driver.inputs.put(name, make(driver, name));
    }
    return driver.inputs.get(name);
  }

  private static Dataset<Row> make(Driver driver, String name) {
    SparkSession spark = driver.spark;
    return switch (name) {
      case "fashion" -> MlData.fashionMnist(spark, 600, 2).cache();
      case "wide" -> MlData.sparse(spark, 1500, 20_000, 30, 2).cache();
      case "wide-in-four" -> MlData.sparse(spark, 1500, 20_000, 30, 4).cache();
      case "thin" -> MlData.sparse(spark, 1500, 200, 8, 3).cache();
      case "unused" -> MlData.sparse(spark, 30, 200, 2, 2).cache(); // Most columns are zero.
      case "small" -> MlData.dense(spark, 1500, 12, 2).cache();
      case "medium" -> MlData.dense(spark, 8000, 200, 4);
      case "large" -> MlData.dense(spark, 40_000, 200, 4);
      case "huge" -> MlData.dense(spark, 200_000, 200, 8);
      case "table" -> TreeJobs.table(spark, 12_000, 3, 2, 3, 5, 20, 1).cache();
      case "codes" -> TreeJobs.table(spark, 4000, 2, 300, 9).cache();
      case "long-table" -> TreeJobs.table(spark, 400_000, 4, 2, 3, 5, 20, 1);
      case "ratings" -> MlData.ratings(spark, 6000, 400, 90, 3).cache();
      case "many-ratings" -> MlData.ratings(spark, 400_000, 40_000, 900, 4);
      case "many" -> MlData.dense(spark, 1500, 12, 11);
      case "gaps" -> input(driver, "many").where("spark_partition_id() % 7 = 3");
      case "single" -> input(driver, "many").coalesce(1);
      case "union" -> input(driver, "small").union(input(driver, "many").coalesce(3));
      case "shuffled" ->
          input(driver, "small")
              .repartition(5, functions.col("class"))
              .sortWithinPartitions("features");
      case "mixed" -> MlData.dense(spark, 500, 200, 2).union(input(driver, "thin")).cache();
      case "arrays" ->
          input(driver, "small")
              .withColumn(
                  "features",
                  org.apache.spark.ml.functions.vector_to_array(
                      functions.col("features"), "float32"));
      case "nested" ->
          input(driver, "small").withColumn("row", functions.struct("features")).drop("features");
      // Many of these rows are exactly as near to one centre as to another.
      case "lattice" ->
          changed(input(driver, "small"), (j, value) -> 1 + Math.abs(Math.rint(value * 7)) % 2);
      case "far" -> changed(input(driver, "small"), (j, value) -> j == 0 ? 0.1 : value + 1e5);
      default -> throw new IllegalArgumentException(name);
    };
  }

  private interface Change extends Serializable {
    double of(int column, double value);
  }

  private static Dataset<Row> changed(Dataset<Row> data, Change change) {
    UDF1<Vector, Vector> all =
        vector ->
            Vectors.dense(
                IntStream.range(0, vector.size())
                    .mapToDouble(j -> change.of(j, vector.apply(j)))
                    .toArray());
    return data.withColumn(
        "features", functions.udf(all, SQLDataTypes.VectorType()).apply(functions.col("features")));
  }

  /** Takes "INPUT CLASS PARAMETERS". */
  static String versus(Driver driver) throws Exception {
    String[] words = (driver.argument + " ").split(" ", 3);
    Dataset<Row> data = input(driver, words[0]);
    Model<?> theirs = MlWorkload.create(MlWorkload.MLLIB + words[1], words[2]).fit(data);
    long before = sentBytes(driver);
    Model<?> ours = MlWorkload.create(MlWorkload.BUSBAR + words[1], words[2]).fit(data);
    return differences(theirs, ours, data) + " sent:" + (sentBytes(driver) - before);
  }

  static String fromAnInitialModel(Driver driver) {
    Dataset<Row> data = input(driver, "small");
    var start = new LogisticRegression().setMaxIter(3).fit(data);
    return differences(
        new org.apache.spark.ml.classification.LogisticRegression()
            .setInitialModel(start)
            .setMaxIter(6)
            .fit(data),
        new LogisticRegression().setInitialModel(start).setMaxIter(6).fit(data),
        data);
  }

  /**
   * Takes the names of MLlib's estimators. Returns the names of their fields, which hold all of
   * their settings, be those parameters or not.
   */
  static String settings(Driver driver) throws ClassNotFoundException {
    Set<String> names = new TreeSet<>();
    for (String estimator : driver.argument.split(" ", -1)) {
      for (Field field : Class.forName(MlWorkload.MLLIB + estimator).getDeclaredFields()) {
        names.add(field.getName());
      }
    }
    return String.join(" ", names);
  }

  static long sentBytes(Driver driver) {
    return !driver.context.getConf().contains("spark.plugins")
        ? 0
        : ExecutorQuery.traffic(driver.context, driver.executors(), "collectives").values().stream()
            .mapToLong(bytes -> bytes)
            .sum();
  }

  /** Returns pairs such as "objective:1e-9". All are 0 for equal models. */
  static String differences(Model<?> theirs, Model<?> ours, Dataset<Row> data) {
    if (ours.getClass() != theirs.getClass() || !ours.hasParent()) {
      throw new AssertionError(ours.getClass() + " has the parent " + ours.parent());
    }
    if (storageOf(ours) != storageOf(theirs)) {
      throw new AssertionError("MLlib's coefficients are a " + storageOf(theirs));
    }
    if (ours instanceof LinearRegressionModel linear) {
      double[] wanted = metricsOf(linear.evaluate(data));
      double[] given = metricsOf(linear.summary());
      if (IntStream.range(0, given.length)
          .anyMatch(i -> Math.abs(given[i] - wanted[i]) > 1e-9 * (1 + Math.abs(wanted[i])))) {
        throw new AssertionError(Arrays.toString(given) + " is not " + Arrays.toString(wanted));
      }
    }
    double[] expected = MlWorkload.objectives(theirs);
    double[] found = MlWorkload.objectives(ours);
    int early = Math.min(5, expected.length);
    return "objective:"
        + Math.abs(found[found.length - 1] / expected[expected.length - 1] - 1)
        + " early:"
        + gap(Arrays.copyOf(expected, early), Arrays.copyOf(found, early))
        + " predictions:"
        + predictionGap(theirs, ours, data)
        + " details:"
        + gap(details(theirs), details(ours));
  }

  private static double[] metricsOf(LinearRegressionSummary summary) {
    return new double[] {
      summary.explainedVariance(),
      summary.meanAbsoluteError(),
      summary.meanSquaredError(),
      summary.rootMeanSquaredError(),
      summary.r2(),
      summary.r2adj(),
      (double) summary.numInstances(),
      (double) summary.degreesOfFreedom(),
      summary.devianceResiduals()[1]
    };
  }

  private static Class<?> storageOf(Model<?> model) {
    if (model instanceof LinearRegressionModel linear) {
      return linear.coefficients().getClass();
    }
    return model instanceof LinearSVCModel svc ? svc.coefficients().getClass() : null;
  }

  private static double predictionGap(Model<?> theirs, Model<?> ours, Dataset<Row> data) {
    if (theirs instanceof PCAModel expected) {
      Matrix cosines = expected.pc().transpose().multiply(((PCAModel) ours).pc());
      return IntStream.range(0, cosines.numRows())
          .mapToDouble(i -> Math.abs(1 - Math.abs(cosines.apply(i, i))))
          .max()
          .orElseThrow();
    }
    List<Row> expected = theirs.transform(data).drop("features").collectAsList();
    double[] found = column(ours.transform(data).select("prediction").collectAsList());
    double[] wanted = column(expected);
    for (int i = 0; i < found.length && theirs instanceof ClassificationModel; i++) {
      double[] raw =
          DoubleStream.of(expected.get(i).<Vector>getAs("rawPrediction").toArray())
              .sorted()
              .toArray();
      found[i] = raw[raw.length - 1] - raw[raw.length - 2] < NEAR_TIE ? wanted[i] : found[i];
    }
    return gap(wanted, found);
  }

  private static double[] column(List<Row> rows) {
    return rows.stream()
        .mapToDouble(row -> row.<Number>getAs("prediction").doubleValue())
        .toArray();
  }

  /** Returns the coefficients, or what a summary says that the other checks do not see. */
  private static double[] details(Model<?> model) {
    if (model instanceof LogisticRegressionModel logistic) {
      return ArrayUtils.addAll(
          logistic.coefficientMatrix().toArray(), logistic.interceptVector().toArray());
    } else if (model instanceof LinearSVCModel svc) {
      return ArrayUtils.addAll(
          svc.coefficients().toArray(), svc.intercept(), svc.summary().accuracy());
    } else if (model instanceof LinearRegressionModel linear) {
      boolean exact = linear.getSolver().equals("normal");
      return exact
          ? ArrayUtils.addAll(
              linear.summary().pValues(), linear.summary().coefficientStandardErrors())
          : ArrayUtils.addAll(
              linear.coefficients().toArray(), linear.scale(), linear.summary().r2());
    } else if (model instanceof KMeansModel clusters) {
      return LongStream.concat(
              LongStream.of(clusters.summary().clusterSizes()),
              LongStream.of(clusters.summary().numIter()))
          .asDoubleStream()
          .toArray();
    }
    return ((PCAModel) model).explainedVariance().values();
  }

  /** Returns the largest difference, over the largest expected value. */
  static double gap(double[] expected, double[] found) {
    return expected.length != found.length
        ? Double.POSITIVE_INFINITY
        : IntStream.range(0, found.length)
                .mapToDouble(i -> Math.abs(found[i] - expected[i]))
                .max()
                .orElseThrow()
            / Math.max(
                Double.MIN_NORMAL, DoubleStream.of(expected).map(Math::abs).max().orElseThrow());
  }

  /** Takes "FAULT CLASS PARAMETERS", and returns what MLlib and then Busbar make of it. */
  static String badInput(Driver driver) throws Exception {
    String[] words = (driver.argument + " ").split(" ", 3);
    Dataset<Row> good = input(driver, "small");
    Dataset<Row> one = good.where("weight > 0").limit(1);
    Dataset<Row> data =
        switch (words[0]) {
          case "label" -> good.union(one.withColumn("label", functions.lit(2.5)));
          case "weight" -> good.union(one.withColumn("weight", functions.lit(-1.0)));
          case "nan" -> good.union(changed(one, (j, value) -> Double.NaN));
          case "zero" -> good.union(changed(one, (j, value) -> 0));
          case "sizes" -> good.union(MlData.dense(driver.spark, 3, 5, 1));
          case "category" ->
              input(driver, "table").union(changed(input(driver, "table"), (j, value) -> 2));
          case "fraction" -> input(driver, "ratings").withColumn("user", functions.lit(0.5));
          case "unrated" -> input(driver, "ratings").withColumn("rating", functions.lit(Float.NaN));
          case "nobody" -> input(driver, "ratings").where("rating > 9");
          case "table", "ratings" -> input(driver, words[0]);
          case "empty" -> good.where("label < 0");
          case "constant" -> good.withColumn("label", functions.lit(1.0));
          default -> good;
        };
    List<String> outcomes = new ArrayList<>();
    for (String library : List.of(MlWorkload.MLLIB, MlWorkload.BUSBAR)) {
      try {
        Model<?> model = MlWorkload.create(library + words[1], words[2]).fit(data);
        outcomes.add("a model of " + model.transform(data).first().getAs("prediction"));
      } catch (Exception e) {
        Throwable root = ExceptionUtils.getRootCause(e);
        outcomes.add(e.getClass().getName() + ": " + root.getMessage().replaceAll("\\d+", "N"));
      }
    }
    return String.join(" <> ", outcomes);
  }
}
