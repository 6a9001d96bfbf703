package io.busbar.ml.classification;

import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.solver.Coefficients;
import io.busbar.ml.internal.solver.LogisticSolver;
import io.busbar.ml.internal.solver.Regularization;
import io.busbar.ml.internal.solver.StoppingCriteria;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.spark.ml.classification.BinaryLogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import org.apache.spark.ml.classification.LogisticRegressionTrainingSummaryImpl;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import scala.Some;
import scala.Tuple3;

/**
 * Builds a solver from a {@link LogisticRegression}'s parameters, and MLlib's model from its
 * result.
 */
final class LogisticFit {
  private final LogisticRegression params;
  private final Dataset<?> dataset;
  private final Fit fit;
  private final int classes;
  private final boolean multinomial;
  private final int outputs;
  private final int width;

  LogisticFit(LogisticRegression params, Dataset<?> dataset, Fit fit) {
    this.params = params;
    this.dataset = dataset;
    this.fit = fit;
    classes = fit.classes(dataset, params.getLabelCol());
    String family = params.getFamily().toLowerCase(Locale.ROOT);
    multinomial = family.equals("multinomial") || (family.equals("auto") && classes > 2);
    outputs = multinomial ? classes : 1;
    width = fit.inputSummary().width();
  }

  LogisticRegressionModel train(@Nullable LogisticRegressionModel initial) {
    FallbackToMllib.unless(fit.inputSummary().labelVaries(), "the label is constant");
    FallbackToMllib.unless(multinomial || classes == 2, "there are not two classes");
    FallbackToMllib.unless(
        !params.isDefined(params.thresholds()) || params.getThresholds().length == classes,
        "there is not one threshold for each class");
    FallbackToMllib.unless((width + 2L) * outputs < Integer.MAX_VALUE, "the model is too large");
    Coefficients found =
        fit.run(
            new LogisticSolver(
                fit.inputSummary(),
                multinomial ? Loss.SOFTMAX : Loss.LOGISTIC,
                outputs,
                params.getFitIntercept(),
                new Regularization(
                    params.getRegParam(), params.getElasticNetParam(), params.getStandardization()),
                new StoppingCriteria(params.getMaxIter(), params.getTol()),
                bounds(),
                initial == null ? null : startOf(initial)));
    var model =
        new LogisticRegressionModel(
            params.uid(),
            new DenseMatrix(outputs, width, found.weights(), true).compressed(),
            new DenseVector(found.intercepts()).compressed(),
            classes,
            multinomial);
    return summarized(params.copyValues(model, ParamMap.empty()), found.history());
  }

  private Coefficients startOf(LogisticRegressionModel initial) {
    FallbackToMllib.unless(
        initial.getFitIntercept() == params.getFitIntercept(),
        "the initial model has another fitIntercept");
    return new Coefficients(
        rowsOf(initial.coefficientMatrix()), valuesOf(initial.interceptVector()), 1, new double[0]);
  }

  private List<Coefficients> bounds() {
    if (!params.usingBoundConstrainedOptimization()) {
      return List.of();
    }
    Coefficients lower =
        bound(
            params.lowerBoundsOnCoefficients(),
            params.lowerBoundsOnIntercepts(),
            Double.NEGATIVE_INFINITY);
    Coefficients upper =
        bound(
            params.upperBoundsOnCoefficients(),
            params.upperBoundsOnIntercepts(),
            Double.POSITIVE_INFINITY);
    FallbackToMllib.unless(
        inOrder(lower.weights(), upper.weights())
            && inOrder(lower.intercepts(), upper.intercepts()),
        "a lower bound is above its upper bound");
    return List.of(lower, upper);
  }

  private Coefficients bound(Param<Matrix> weights, Param<Vector> intercepts, double none) {
    return new Coefficients(
        params.isSet(weights)
            ? rowsOf(params.getOrDefault(weights))
            : DoubleStream.generate(() -> none).limit((long) outputs * width).toArray(),
        params.isSet(intercepts)
            ? valuesOf(params.getOrDefault(intercepts))
            : DoubleStream.generate(() -> none).limit(outputs).toArray(),
        1,
        new double[0]);
  }

  private static boolean inOrder(double[] lower, double[] upper) {
    return IntStream.range(0, lower.length).allMatch(i -> lower[i] <= upper[i]);
  }

  private double[] rowsOf(Matrix matrix) {
    FallbackToMllib.unless(
        matrix.numRows() == outputs && matrix.numCols() == width, "a matrix has the wrong shape");
    return matrix.transpose().toArray();
  }

  private double[] valuesOf(Vector vector) {
    FallbackToMllib.unless(vector.size() == outputs, "a vector of intercepts has the wrong size");
    return vector.toArray();
  }

  private LogisticRegressionModel summarized(LogisticRegressionModel model, double[] history) {
    Tuple3<?, String, String> predictor = model.findSummaryModel();
    Dataset<Row> predictions = ((LogisticRegressionModel) predictor._1()).transform(dataset);
    String label = params.getLabelCol();
    String features = params.getFeaturesCol();
    String weight = params.isDefined(params.weightCol()) ? params.getWeightCol() : "weightCol";
    model.setSummary(
        new Some<>(
            classes <= 2
                ? new BinaryLogisticRegressionTrainingSummaryImpl(
                    predictions, predictor._2(), predictor._3(), label, features, weight, history)
                : new LogisticRegressionTrainingSummaryImpl(
                    predictions,
                    predictor._2(),
                    predictor._3(),
                    label,
                    features,
                    weight,
                    history)));
    return model;
  }
}
