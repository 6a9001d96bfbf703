package io.busbar.ml.regression;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.GBTRegressionModel;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's boosted trees for regression, trained in one barrier stage. It returns MLlib's own model.
 */
public class GBTRegressor extends org.apache.spark.ml.regression.GBTRegressor {
  private static final long serialVersionUID = 1;

  public GBTRegressor() {
    ParamDefaults.seedAs(org.apache.spark.ml.regression.GBTRegressor.class, this);
  }

  public GBTRegressor(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.regression.GBTRegressor.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static GBTRegressor load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new GBTRegressor(saved.uid()), ParamMap.empty());
  }

  @Override
  public GBTRegressor copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public GBTRegressionModel train(Dataset<?> dataset) {
    return TreeFit.boosted(
        this,
        dataset,
        getLossType(),
        (trees, weights) -> new GBTRegressionModel(uid(), trees, weights, trees[0].numFeatures()),
        () -> super.train(dataset));
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public GBTRegressor setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public GBTRegressor setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public GBTRegressor setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public GBTRegressor setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public GBTRegressor setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public GBTRegressor setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public GBTRegressor setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public GBTRegressor setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public GBTRegressor setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public GBTRegressor setSubsamplingRate(double value) {
    super.setSubsamplingRate(value);
    return this;
  }

  @Override
  public GBTRegressor setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public GBTRegressor setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public GBTRegressor setStepSize(double value) {
    super.setStepSize(value);
    return this;
  }

  @Override
  public GBTRegressor setLossType(String value) {
    super.setLossType(value);
    return this;
  }

  @Override
  public GBTRegressor setFeatureSubsetStrategy(String value) {
    super.setFeatureSubsetStrategy(value);
    return this;
  }

  @Override
  public GBTRegressor setValidationIndicatorCol(String value) {
    super.setValidationIndicatorCol(value);
    return this;
  }

  @Override
  public GBTRegressor setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public GBTRegressor setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public GBTRegressor setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public GBTRegressor setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
