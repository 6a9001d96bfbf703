package io.busbar.ml.classification;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.classification.GBTClassificationModel;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's boosted trees for two classes, trained in one barrier stage. It returns MLlib's own
 * model.
 */
public class GBTClassifier extends org.apache.spark.ml.classification.GBTClassifier {
  private static final long serialVersionUID = 1;

  public GBTClassifier() {
    ParamDefaults.seedAs(org.apache.spark.ml.classification.GBTClassifier.class, this);
  }

  public GBTClassifier(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.classification.GBTClassifier.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static GBTClassifier load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new GBTClassifier(saved.uid()), ParamMap.empty());
  }

  @Override
  public GBTClassifier copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public GBTClassificationModel train(Dataset<?> dataset) {
    return TreeFit.boosted(
        this,
        dataset,
        getLossType(),
        (trees, weights) ->
            new GBTClassificationModel(uid(), trees, weights, trees[0].numFeatures()),
        () -> super.train(dataset));
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public GBTClassifier setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public GBTClassifier setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public GBTClassifier setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public GBTClassifier setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public GBTClassifier setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public GBTClassifier setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public GBTClassifier setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public GBTClassifier setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public GBTClassifier setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public GBTClassifier setSubsamplingRate(double value) {
    super.setSubsamplingRate(value);
    return this;
  }

  @Override
  public GBTClassifier setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public GBTClassifier setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public GBTClassifier setStepSize(double value) {
    super.setStepSize(value);
    return this;
  }

  @Override
  public GBTClassifier setFeatureSubsetStrategy(String value) {
    super.setFeatureSubsetStrategy(value);
    return this;
  }

  @Override
  public GBTClassifier setLossType(String value) {
    super.setLossType(value);
    return this;
  }

  @Override
  public GBTClassifier setValidationIndicatorCol(String value) {
    super.setValidationIndicatorCol(value);
    return this;
  }

  @Override
  public GBTClassifier setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public GBTClassifier setProbabilityCol(String value) {
    super.setProbabilityCol(value);
    return this;
  }

  @Override
  public GBTClassifier setThresholds(double[] value) {
    super.setThresholds(value);
    return this;
  }

  @Override
  public GBTClassifier setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public GBTClassifier setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public GBTClassifier setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public GBTClassifier setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
