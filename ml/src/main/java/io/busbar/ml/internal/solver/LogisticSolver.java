package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * Trains logistic regression: binomial or multinomial, depending on the loss.
 *
 * @param bounds the lower and the upper bounds, or empty
 */
public record LogisticSolver(
    InputSummary inputSummary,
    Loss loss,
    int outputs,
    boolean intercept,
    Regularization regularization,
    StoppingCriteria stopping,
    List<Coefficients> bounds,
    @Nullable Coefficients initial)
    implements Solver<Coefficients> {
  @Override
  public long stateBytes() {
    return Minimizer.stateBytes(outputs, inputSummary.width());
  }

  @Override
  public Coefficients run(TrainingData rows) {
    boolean freeIntercepts =
        bounds.stream()
            .flatMapToDouble(bound -> DoubleStream.of(bound.intercepts()))
            .allMatch(Double::isInfinite);
    var objective =
        new Objective(
            rows,
            new LossPass(loss, 0, outputs, inputSummary.width()),
            !intercept
                ? Objective.Offset.NONE
                : freeIntercepts ? Objective.Offset.CENTRED : Objective.Offset.PLAIN,
            Moments.of(rows, inputSummary),
            regularization);
    double[] start =
        initial == null
            ? objective.standardize(new double[outputs * inputSummary.width()], priors())
            : objective.standardize(initial.weights(), initial.intercepts());
    var minimizer = new Minimizer(rows, objective, stopping);
    if (bounds.isEmpty()) {
      Coefficients model = minimizer.minimize(objective.centre(start), regularization);
      return loss == Loss.SOFTMAX ? centred(model) : model;
    }
    double[] lower = objective.standardize(bounds.get(0).weights(), bounds.get(0).intercepts());
    double[] upper = objective.standardize(bounds.get(1).weights(), bounds.get(1).intercepts());
    Arrays.setAll(start, i -> Math.min(upper[i], Math.max(lower[i], start[i])));
    return minimizer.minimizeBounded(lower, upper, objective.centre(start));
  }

  /** Returns the intercepts that predict each class's prior probability. */
  private double[] priors() {
    double[] weights = inputSummary.classWeights();
    if (loss == Loss.LOGISTIC) {
      return new double[] {intercept ? Math.log(weights[1] / weights[0]) : 0};
    }
    double[] priors = DoubleStream.of(weights).map(Math::log1p).toArray();
    subtractMean(priors, 0, 1);
    return Arrays.copyOf(priors, outputs);
  }

  /**
   * Adding a constant to all classes' coefficients changes no prediction, so MLlib makes them sum
   * to zero.
   */
  private Coefficients centred(Coefficients model) {
    subtractMean(model.intercepts(), 0, 1);
    for (int j = 0; j < inputSummary.width() && regularization.regParam() == 0; j++) {
      subtractMean(model.weights(), j, inputSummary.width());
    }
    return model;
  }

  private static void subtractMean(double[] values, int first, int stride) {
    double sum = 0;
    for (int i = first; i < values.length; i += stride) {
      sum += values[i];
    }
    int count = values.length / stride;
    for (int i = first; i < values.length; i += stride) {
      values[i] -= sum / count;
    }
  }
}
