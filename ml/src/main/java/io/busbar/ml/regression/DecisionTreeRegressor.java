package io.busbar.ml.regression;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.tree.TreeFit;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.DecisionTreeRegressionModel;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/** MLlib's regression tree, trained in one barrier stage. It returns MLlib's own model. */
public class DecisionTreeRegressor extends org.apache.spark.ml.regression.DecisionTreeRegressor {
  private static final long serialVersionUID = 1;

  public DecisionTreeRegressor() {
    ParamDefaults.seedAs(org.apache.spark.ml.regression.DecisionTreeRegressor.class, this);
  }

  public DecisionTreeRegressor(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.regression.DecisionTreeRegressor.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static DecisionTreeRegressor load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new DecisionTreeRegressor(saved.uid()), ParamMap.empty());
  }

  @Override
  public DecisionTreeRegressor copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public DecisionTreeRegressionModel train(Dataset<?> dataset) {
    return TreeFit.forest(
        this,
        dataset,
        grown -> new DecisionTreeRegressionModel(uid(), grown.roots().get(0), grown.width()),
        () -> super.train(dataset));
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public DecisionTreeRegressor setMaxDepth(int value) {
    super.setMaxDepth(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setMaxBins(int value) {
    super.setMaxBins(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setMinInstancesPerNode(int value) {
    super.setMinInstancesPerNode(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setMinWeightFractionPerNode(double value) {
    super.setMinWeightFractionPerNode(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setMinInfoGain(double value) {
    super.setMinInfoGain(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setMaxMemoryInMB(int value) {
    super.setMaxMemoryInMB(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setCacheNodeIds(boolean value) {
    super.setCacheNodeIds(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setImpurity(String value) {
    super.setImpurity(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setVarianceCol(String value) {
    super.setVarianceCol(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public DecisionTreeRegressor setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }
}
