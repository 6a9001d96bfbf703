package io.busbar.ml.classification;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.classification.DecisionTreeClassificationModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's decision tree for classes, trained in one barrier stage. It returns MLlib's own model.
 */
public class DecisionTreeClassifier
    extends org.apache.spark.ml.classification.DecisionTreeClassifier {
  private static final long serialVersionUID = 1;

  public DecisionTreeClassifier() {
    ParamDefaults.seedAs(org.apache.spark.ml.classification.DecisionTreeClassifier.class, this);
  }

  public DecisionTreeClassifier(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.classification.DecisionTreeClassifier.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static DecisionTreeClassifier load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new DecisionTreeClassifier(saved.uid()), ParamMap.empty());
  }

  @Override
  public DecisionTreeClassifier copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public DecisionTreeClassificationModel train(Dataset<?> dataset) {
    return TreeFit.forest(
        this,
        dataset,
        grown ->
            new DecisionTreeClassificationModel(
                uid(), grown.roots().get(0), grown.width(), grown.classes()),
        () -> super.train(dataset));
  }

  /** Needs a release of Spark that has this parameter, such as 4.3. */
  public DecisionTreeClassifier setPruneTree(boolean value) {
    set("pruneTree", value);
    return this;
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public DecisionTreeClassifier setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setProbabilityCol(String value) {
    super.setProbabilityCol(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setThresholds(double[] value) {
    super.setThresholds(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public DecisionTreeClassifier setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
