package io.busbar.ml.regression;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.compat.ModelVectors;
import io.busbar.ml.internal.compat.RegressionSummaries;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.solver.Coefficients;
import io.busbar.ml.internal.solver.GramianSolver;
import io.busbar.ml.internal.solver.HuberSolver;
import io.busbar.ml.internal.solver.LeastSquaresSolver;
import io.busbar.ml.internal.solver.MetricsSolver;
import io.busbar.ml.internal.solver.NormalEquations;
import io.busbar.ml.internal.solver.Regularization;
import io.busbar.ml.internal.solver.StoppingCriteria;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/** MLlib's linear regression, trained in one barrier stage. It returns MLlib's own model. */
public class LinearRegression extends org.apache.spark.ml.regression.LinearRegression {
  private static final long serialVersionUID = 1;

  public LinearRegression() {}

  public LinearRegression(String uid) {
    super(uid);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static LinearRegression load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new LinearRegression(saved.uid()), ParamMap.empty());
  }

  @Override
  public LinearRegression copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public LinearRegressionModel train(Dataset<?> dataset) {
    return Fit.orMllib(
        this,
        new Fit.Input(dataset, getLabelCol(), getFeaturesCol(), LabelKind.NUMBER),
        fit -> trainOn(dataset, fit),
        () -> super.train(dataset));
  }

  private LinearRegressionModel trainOn(Dataset<?> dataset, Fit fit) {
    InputSummary inputSummary = fit.inputSummary();
    FallbackToMllib.unless(inputSummary.labelVaries(), "the label is constant");
    var regularization =
        new Regularization(getRegParam(), getElasticNetParam(), getStandardization());
    var stopping = new StoppingCriteria(getMaxIter(), getTol());
    boolean narrow = inputSummary.width() <= MAX_FEATURES_FOR_NORMAL_SOLVER();
    boolean huber = getLoss().equals("huber");
    boolean normal =
        getSolver().equals("normal") || (getSolver().equals("auto") && narrow && !huber);
    Coefficients found;
    double[] inverseDiagonal = {0};
    if (huber) {
      found =
          fit.run(
              new HuberSolver(
                  inputSummary, getEpsilon(), getFitIntercept(), regularization, stopping));
    } else if (normal) {
      FallbackToMllib.unless(narrow && getMaxIter() > 0, "the normal equations do not apply");
      var statistics = fit.run(new GramianSolver(inputSummary, inputSummary.width() + 1));
      var solution =
          new NormalEquations(statistics, getFitIntercept(), regularization).solve(stopping);
      found = solution.model();
      inverseDiagonal = solution.inverseDiagonal();
    } else {
      found =
          fit.run(
              new LeastSquaresSolver(inputSummary, getFitIntercept(), regularization, stopping));
    }
    LinearRegressionModel model =
        copyValues(
            new LinearRegressionModel(
                uid(),
                normal
                    ? ModelVectors.of(found.weights())
                    : new DenseVector(found.weights()).compressed(),
                found.intercepts()[0],
                found.scale()),
            ParamMap.empty());
    var metrics = new MetricsSolver(found, getFitIntercept(), inputSummary.weight());
    RegressionSummaries.attach(
        model, dataset, inverseDiagonal, found.history(), () -> fit.run(metrics));
    return model;
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public LinearRegression setLabelCol(String value) {
    super.setLabelCol(value);
    return this;
  }

  @Override
  public LinearRegression setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public LinearRegression setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public LinearRegression setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public LinearRegression setRegParam(double value) {
    super.setRegParam(value);
    return this;
  }

  @Override
  public LinearRegression setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public LinearRegression setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public LinearRegression setFitIntercept(boolean value) {
    super.setFitIntercept(value);
    return this;
  }

  @Override
  public LinearRegression setStandardization(boolean value) {
    super.setStandardization(value);
    return this;
  }

  @Override
  public LinearRegression setAggregationDepth(int value) {
    super.setAggregationDepth(value);
    return this;
  }

  @Override
  public LinearRegression setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }

  @Override
  public LinearRegression setElasticNetParam(double value) {
    super.setElasticNetParam(value);
    return this;
  }

  @Override
  public LinearRegression setSolver(String value) {
    super.setSolver(value);
    return this;
  }

  @Override
  public LinearRegression setLoss(String value) {
    super.setLoss(value);
    return this;
  }

  @Override
  public LinearRegression setEpsilon(double value) {
    super.setEpsilon(value);
    return this;
  }
}
