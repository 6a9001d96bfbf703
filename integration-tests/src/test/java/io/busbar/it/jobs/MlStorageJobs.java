package io.busbar.it.jobs;

import io.busbar.ml.classification.LinearSVC;
import io.busbar.ml.classification.LogisticRegression;
import io.busbar.ml.clustering.KMeans;
import io.busbar.ml.feature.PCA;
import io.busbar.ml.regression.LinearRegression;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Tunes, saves and loads pipelines that have Busbar's estimators. */
public final class MlStorageJobs {
  public static final Job TUNE_AND_SAVE = Job.of(MlStorageJobs::tuneAndSave);
  public static final Job LOAD_ESTIMATORS = Job.of(MlStorageJobs::loadEstimators);

  private MlStorageJobs() {}

  /** Saves things under the folder that the argument names, and returns {@link #describe}. */
  static String tuneAndSave(Driver driver) throws IOException {
    Dataset<Row> data = MlJobs.input(driver, "small");
    // example
    LogisticRegression classifier = new LogisticRegression().setFeaturesCol("axes").setMaxIter(20);
    PCA axes = new PCA().setInputCol("features").setOutputCol("axes").setK(6);
    Pipeline pipeline = new Pipeline().setStages(new PipelineStage[] {axes, classifier});
    PipelineModel model = pipeline.fit(data);
    // end
    CrossValidatorModel tuned =
        new CrossValidator()
            .setEstimator(pipeline)
            .setEvaluator(new BinaryClassificationEvaluator())
            .setEstimatorParamMaps(
                new ParamGridBuilder()
                    .addGrid(classifier.elasticNetParam(), new double[] {1})
                    .addGrid(classifier.regParam(), new double[] {9, 0.001, 8})
                    .build())
            .setNumFolds(2)
            .setParallelism(3)
            .fit(data);
    String folder = driver.argument;
    model.save(folder + "/model");
    tuned.save(folder + "/tuned");
    new Pipeline()
        .setStages(
            new PipelineStage[] {
              new LinearSVC().setMaxIter(7),
              new LinearRegression().setLoss("huber"),
              new KMeans().setK(5)
            })
        .save(folder + "/estimators");
    new org.apache.spark.ml.clustering.KMeans().setK(9).save(folder + "/stock");
    return describe(model) + " " + describe((PipelineModel) tuned.bestModel());
  }

  /** Loads the pipeline and the tuning in the folder that the argument names. */
  static String loadEstimators(Driver driver) {
    return Estimators.describeSamples(driver.argument);
  }

  private static String describe(PipelineModel pipeline) {
    var model = (LogisticRegressionModel) pipeline.stages()[1];
    return model.getRegParam() + "/" + Arrays.hashCode(model.coefficients().toArray());
  }

  /** Loads what {@link #tuneAndSave} has saved, as far as this process has the classes for it. */
  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      System.out.println(describe(PipelineModel.read().session(spark).load(args[0] + "/model")));
      if (spark.conf().contains("spark.plugins")) {
        System.out.println(
            describe((PipelineModel) CrossValidatorModel.load(args[0] + "/tuned").bestModel()));
        System.out.println(Estimators.describe(args[0]));
      }
    }
  }

  /** Apart, so that the class above loads without Busbar. */
  private static final class Estimators {
    static String describe(String folder) {
      PipelineStage[] stages = Pipeline.load(folder + "/estimators").getStages();
      KMeans converted = KMeans.load(folder + "/stock");
      return ((LinearSVC) stages[0]).getMaxIter()
          + " "
          + ((LinearRegression) stages[1]).getLoss()
          + " "
          + ((KMeans) stages[2]).getK()
          + " "
          + converted.getK();
    }

    static String describeSamples(String folder) {
      PipelineStage[] stages = Pipeline.load(folder + "/pipeline").getStages();
      CrossValidator tuning = CrossValidator.load(folder + "/tuning");
      var tuned = (LogisticRegression) tuning.getEstimator();
      return List.of(
              ((PCA) stages[0]).getK(),
              ((LinearSVC) stages[1]).getMaxIter(),
              ((LinearRegression) stages[2]).getLoss(),
              ((KMeans) stages[3]).getK(),
              ((KMeans) stages[4]).getK(),
              ((LogisticRegression) stages[5]).getMaxIter(),
              tuned.copy(tuning.getEstimatorParamMaps()[1]).getRegParam())
          .toString();
    }
  }
}
