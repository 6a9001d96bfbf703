package io.busbar.ml.regression;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.RandomForestRegressionModel;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's random forest for regression, trained in one barrier stage. It returns MLlib's own model.
 */
public class RandomForestRegressor extends org.apache.spark.ml.regression.RandomForestRegressor {
  private static final long serialVersionUID = 1;

  public RandomForestRegressor() {
    ParamDefaults.seedAs(org.apache.spark.ml.regression.RandomForestRegressor.class, this);
  }

  public RandomForestRegressor(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.regression.RandomForestRegressor.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static RandomForestRegressor load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new RandomForestRegressor(saved.uid()), ParamMap.empty());
  }

  @Override
  public RandomForestRegressor copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public RandomForestRegressionModel train(Dataset<?> dataset) {
    return TreeFit.forest(
        this,
        dataset,
        grown ->
            new RandomForestRegressionModel(
                uid(), TreeFit.regressionTrees(this, grown), grown.width()),
        () -> super.train(dataset));
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public RandomForestRegressor setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public RandomForestRegressor setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public RandomForestRegressor setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public RandomForestRegressor setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public RandomForestRegressor setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public RandomForestRegressor setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public RandomForestRegressor setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public RandomForestRegressor setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public RandomForestRegressor setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public RandomForestRegressor setSubsamplingRate(double value) {
    super.setSubsamplingRate(value);
    return this;
  }

  @Override
  public RandomForestRegressor setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public RandomForestRegressor setNumTrees(int value) {
    super.setNumTrees(value);
    return this;
  }

  @Override
  public RandomForestRegressor setBootstrap(boolean value) {
    super.setBootstrap(value);
    return this;
  }

  @Override
  public RandomForestRegressor setFeatureSubsetStrategy(String value) {
    super.setFeatureSubsetStrategy(value);
    return this;
  }

  @Override
  public RandomForestRegressor setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public RandomForestRegressor setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public RandomForestRegressor setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public RandomForestRegressor setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
