package io.busbar.ml.recommendation;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.als.AlsFit;
import io.busbar.ml.internal.compat.ParamDefaults;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.recommendation.ALSModel;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's alternating least squares, trained in one barrier stage. It returns MLlib's own model.
 */
public class ALS extends org.apache.spark.ml.recommendation.ALS {
  private static final long serialVersionUID = 1;

  public ALS() {
    ParamDefaults.seedAs(org.apache.spark.ml.recommendation.ALS.class, this);
  }

  public ALS(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.recommendation.ALS.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static ALS load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new ALS(saved.uid()), ParamMap.empty());
  }

  @Override
  public ALS copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public ALSModel fit(Dataset<?> dataset) {
    transformSchema(dataset.schema());
    return Fit.orMllib(
        this,
        dataset,
        () ->
            copyValues(
                AlsFit.run(this, dataset).setBlockSize(getBlockSize()).setParent(this),
                ParamMap.empty()),
        () -> super.fit(dataset));
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public ALS setRank(int value) {
    super.setRank(value);
    return this;
  }

  @Override
  public ALS setNumUserBlocks(int value) {
    super.setNumUserBlocks(value);
    return this;
  }

  @Override
  public ALS setNumItemBlocks(int value) {
    super.setNumItemBlocks(value);
    return this;
  }

  @Override
  public ALS setImplicitPrefs(boolean value) {
    super.setImplicitPrefs(value);
    return this;
  }

  @Override
  public ALS setAlpha(double value) {
    super.setAlpha(value);
    return this;
  }

  @Override
  public ALS setUserCol(String value) {
    super.setUserCol(value);
    return this;
  }

  @Override
  public ALS setItemCol(String value) {
    super.setItemCol(value);
    return this;
  }

  @Override
  public ALS setRatingCol(String value) {
    super.setRatingCol(value);
    return this;
  }

  @Override
  public ALS setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public ALS setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public ALS setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public ALS setNonnegative(boolean value) {
    super.setNonnegative(value);
    return this;
  }

  @Override
  public ALS setCheckpointInterval(int value) {
    super.setCheckpointInterval(value);
    return this;
  }

  @Override
  public ALS setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public ALS setIntermediateStorageLevel(String value) {
    super.setIntermediateStorageLevel(value);
    return this;
  }

  @Override
  public ALS setFinalStorageLevel(String value) {
    super.setFinalStorageLevel(value);
    return this;
  }

  @Override
  public ALS setColdStartStrategy(String value) {
    super.setColdStartStrategy(value);
    return this;
  }

  @Override
  public ALS setBlockSize(int value) {
    super.setBlockSize(value);
    return this;
  }

  @Override
  public ALS setNumBlocks(int value) {
    super.setNumBlocks(value);
    return this;
  }
}
