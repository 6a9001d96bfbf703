package io.busbar.it.jobs;

import io.busbar.ml.classification.DecisionTreeClassifier;
import io.busbar.ml.classification.LinearSVC;
import io.busbar.ml.classification.LogisticRegression;
import io.busbar.ml.clustering.KMeans;
import io.busbar.ml.feature.PCA;
import io.busbar.ml.regression.LinearRegression;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.classification.OneVsRest;
import org.apache.spark.ml.classification.OneVsRestModel;
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator;
import org.apache.spark.ml.evaluation.RegressionEvaluator;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.ml.tuning.TrainValidationSplit;
import org.apache.spark.ml.tuning.TrainValidationSplitModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Tunes, saves and loads pipelines that have Busbar's estimators. */
public final class MlStorageJobs {
  public static final Job TUNE_AND_SAVE = Job.of(MlStorageJobs::tuneAndSave);
  public static final Job LOAD_ESTIMATORS = Job.of(MlStorageJobs::loadEstimators);
  public static final Job LOAD_TREES_AND_ALS = Job.of(MlStorageJobs::loadTreesAndAls);
  public static final Job SAVE_ONE_VS_REST = Job.of(MlStorageJobs::saveOneVsRest);
  public static final Job SAVE_NESTED = Job.of(MlStorageJobs::saveNested);
  public static final Job LOAD_UNFITTED = Job.of(MlStorageJobs::loadUnfitted);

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

  /** Loads the pipeline in the folder that the argument names. */
  static String loadTreesAndAls(Driver driver) {
    return Stream.of(Pipeline.load(driver.argument + "/pipeline").getStages())
        .map(stage -> stage.getClass().getName() + " " + stage.getOrDefault(stage.getParam("seed")))
        .toList()
        .toString();
  }

  /** Fits a pipeline, and saves its model in the folder that the argument names. */
  static String saveOneVsRest(Driver driver) throws IOException {
    OneVsRest each = new OneVsRest();
    each.set("classifier", new DecisionTreeClassifier().setMaxDepth(1));
    PipelineModel model =
        new Pipeline().setStages(new PipelineStage[] {each}).fit(MlJobs.input(driver, "small"));
    model.save(driver.argument);
    return model.uid();
  }

  /**
   * Saves a tuning of a pipeline with OneVsRest, and its model, under the folder that the argument
   * names. Returns {@link #describeNested}.
   */
  static String saveNested(Driver driver) throws IOException {
    return Estimators.saveNested(MlJobs.input(driver, "small"), driver.argument);
  }

  /** Returns the class of the classifier in the tuning that {@link #saveNested} has saved. */
  static String loadUnfitted(Driver driver) {
    var pipeline =
        (Pipeline) TrainValidationSplit.load(driver.argument + "/unfitted").getEstimator();
    PipelineStage each = pipeline.getStages()[0];
    return each.getOrDefault(each.getParam("classifier")).getClass().getName();
  }

  /** Returns the class and the depth of each classifier that the fitted tuning holds. */
  private static String describeNested(String folder) {
    TrainValidationSplitModel model = TrainValidationSplitModel.load(folder + "/fitted");
    var best = (OneVsRestModel) ((PipelineModel) model.bestModel()).stages()[0];
    var unfitted = (OneVsRest) ((Pipeline) model.getEstimator()).getStages()[0];
    return Stream.of(
            unfitted.getOrDefault(unfitted.getParam("classifier")),
            model.getEstimatorParamMaps()[0].apply(unfitted.getParam("classifier")),
            best.getOrDefault(best.getParam("classifier")))
        .map(Params.class::cast)
        .map(tree -> tree.getClass().getName() + ":" + tree.getOrDefault(tree.getParam("maxDepth")))
        .collect(Collectors.joining(","));
  }

  private static String describe(PipelineModel pipeline) {
    var model = (LogisticRegressionModel) pipeline.stages()[1];
    return model.getRegParam() + "/" + Arrays.hashCode(model.coefficients().toArray());
  }

  /** Loads what the jobs above have saved, as far as this process has the classes for it. */
  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      System.out.println(describe(PipelineModel.read().session(spark).load(args[0] + "/model")));
      System.out.println(
          describe((PipelineModel) CrossValidatorModel.load(args[0] + "/tuned").bestModel()));
      System.out.println(describeNested(args[0]));
      if (spark.conf().contains("spark.plugins")) {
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

    static String saveNested(Dataset<Row> data, String folder) throws IOException {
      OneVsRest each = new OneVsRest();
      each.set("classifier", new DecisionTreeClassifier().setMaxDepth(2));
      ParamMap grid = new ParamMap();
      grid.put(each.getParam("classifier"), new DecisionTreeClassifier().setMaxDepth(1));
      TrainValidationSplit tuning =
          new TrainValidationSplit()
              .setEstimator(new Pipeline().setStages(new PipelineStage[] {each}))
              .setEvaluator(new RegressionEvaluator())
              .setEstimatorParamMaps(new ParamMap[] {grid});
      tuning.save(folder + "/unfitted");
      tuning.fit(data).save(folder + "/fitted");
      return describeNested(folder);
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
