package io.busbar.ml.classification;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.compat.ModelVectors;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.solver.Coefficients;
import io.busbar.ml.internal.solver.HingeSolver;
import io.busbar.ml.internal.solver.Regularization;
import io.busbar.ml.internal.solver.StoppingCriteria;
import org.apache.spark.ml.classification.LinearSVCModel;
import org.apache.spark.ml.classification.LinearSVCTrainingSummaryImpl;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import scala.Some;
import scala.Tuple3;

/** MLlib's linear SVM, trained in one barrier stage. It returns MLlib's own model. */
public class LinearSVC extends org.apache.spark.ml.classification.LinearSVC {
  private static final long serialVersionUID = 1;

  public LinearSVC() {}

  public LinearSVC(String uid) {
    super(uid);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static LinearSVC load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new LinearSVC(saved.uid()), ParamMap.empty());
  }

  @Override
  public LinearSVC copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public LinearSVCModel train(Dataset<?> dataset) {
    return Fit.orMllib(
        this,
        new Fit.Input(dataset, getLabelCol(), getFeaturesCol(), LabelKind.BINARY),
        fit -> trainOn(dataset, fit),
        () -> super.train(dataset));
  }

  private LinearSVCModel trainOn(Dataset<?> dataset, Fit fit) {
    FallbackToMllib.unless(fit.classes(dataset, getLabelCol()) == 2, "there are not two classes");
    Coefficients found =
        fit.run(
            new HingeSolver(
                fit.inputSummary(),
                getFitIntercept(),
                new Regularization(getRegParam(), 0, getStandardization()),
                new StoppingCriteria(getMaxIter(), getTol())));
    LinearSVCModel model =
        copyValues(
            new LinearSVCModel(uid(), ModelVectors.of(found.weights()), found.intercepts()[0]),
            ParamMap.empty());
    Tuple3<?, String, String> predictor = model.findSummaryModel();
    model.setSummary(
        new Some<>(
            new LinearSVCTrainingSummaryImpl(
                ((LinearSVCModel) predictor._1()).transform(dataset),
                predictor._2(),
                predictor._3(),
                getLabelCol(),
                isDefined(weightCol()) ? getWeightCol() : "weightCol",
                found.history())));
    return model;
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public LinearSVC setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LinearSVC setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LinearSVC setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LinearSVC setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LinearSVC setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LinearSVC setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LinearSVC setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LinearSVC setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LinearSVC setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LinearSVC setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LinearSVC setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LinearSVC setRawPredictionCol(String value) {
    super.setRawPredictionCol(value);
    return this;
  }

  @Override
  public LinearSVC setThreshold(double value) {
    super.setThreshold(value);
    return this;
  }
}
