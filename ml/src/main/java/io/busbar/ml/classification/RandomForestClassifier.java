package io.busbar.ml.classification;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.classification.BinaryRandomForestClassificationTrainingSummaryImpl;
import org.apache.spark.ml.classification.DecisionTreeClassificationModel;
import org.apache.spark.ml.classification.RandomForestClassificationModel;
import org.apache.spark.ml.classification.RandomForestClassificationTrainingSummaryImpl;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Some;
import scala.Tuple3;

/**
 * MLlib's random forest for classes, trained in one barrier stage. It returns MLlib's own model.
 */
public class RandomForestClassifier
    extends org.apache.spark.ml.classification.RandomForestClassifier {
  private static final long serialVersionUID = 1;

  public RandomForestClassifier() {
    ParamDefaults.seedAs(org.apache.spark.ml.classification.RandomForestClassifier.class, this);
  }

  public RandomForestClassifier(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.classification.RandomForestClassifier.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static RandomForestClassifier load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new RandomForestClassifier(saved.uid()), ParamMap.empty());
  }

  @Override
  public RandomForestClassifier copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public RandomForestClassificationModel train(Dataset<?> dataset) {
    return TreeFit.forest(
        this, dataset, grown -> modelOf(grown, dataset), () -> super.train(dataset));
  }

  private RandomForestClassificationModel modelOf(TreeFit.Grown grown, Dataset<?> dataset) {
    DecisionTreeClassificationModel[] trees =
        grown.roots().stream()
            .map(root -> new DecisionTreeClassificationModel(root, grown.width(), grown.classes()))
            .map(tree -> copyValues(tree, ParamMap.empty()))
            .toArray(DecisionTreeClassificationModel[]::new);
    RandomForestClassificationModel model =
        copyValues(
            new RandomForestClassificationModel(uid(), trees, grown.width(), grown.classes()),
            ParamMap.empty());
    Tuple3<?, String, String> predictor = model.findSummaryModel();
    Dataset<Row> predictions =
        ((RandomForestClassificationModel) predictor._1()).transform(dataset);
    String weight = isDefined(weightCol()) ? getWeightCol() : "weightCol";
    double[] history = {0};
    model.setSummary(
        new Some<>(
            grown.classes() == 2
                ? new BinaryRandomForestClassificationTrainingSummaryImpl(
                    predictions, predictor._2(), predictor._3(), getLabelCol(), weight, history)
                : new RandomForestClassificationTrainingSummaryImpl(
                    predictions, predictor._3(), getLabelCol(), weight, history)));
    return model;
  }

  /** Needs a release of Spark that has this parameter, such as 4.3. */
  public RandomForestClassifier setPruneTree(boolean value) {
    set("pruneTree", value);
    return this;
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public RandomForestClassifier setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public RandomForestClassifier setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public RandomForestClassifier setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public RandomForestClassifier setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public RandomForestClassifier setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public RandomForestClassifier setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public RandomForestClassifier setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public RandomForestClassifier setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public RandomForestClassifier setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public RandomForestClassifier setSubsamplingRate(double value) {
    super.setSubsamplingRate(value);
    return this;
  }

  @Override
  public RandomForestClassifier setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public RandomForestClassifier setNumTrees(int value) {
    super.setNumTrees(value);
    return this;
  }

  @Override
  public RandomForestClassifier setBootstrap(boolean value) {
    super.setBootstrap(value);
    return this;
  }

  @Override
  public RandomForestClassifier setFeatureSubsetStrategy(String value) {
    super.setFeatureSubsetStrategy(value);
    return this;
  }

  @Override
  public RandomForestClassifier setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public RandomForestClassifier setProbabilityCol(String value) {
    super.setProbabilityCol(value);
    return this;
  }

  @Override
  public RandomForestClassifier setThresholds(double[] value) {
    super.setThresholds(value);
    return this;
  }

  @Override
  public RandomForestClassifier setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public RandomForestClassifier setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public RandomForestClassifier setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public RandomForestClassifier setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
