package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;
import java.util.Arrays;

/**
 * Trains a regression with the Huber loss. Its scale is learnt with the weights and must stay
 * positive, so it uses L-BFGS-B.
 */
public record HuberSolver(
    InputSummary inputSummary,
    double epsilon,
    boolean intercept,
    Regularization regularization,
    StoppingCriteria stopping)
    implements Solver<Coefficients> {
  @Override
  public long stateBytes() {
    return Minimizer.stateBytes(1, inputSummary.width());
  }

  @Override
  public Coefficients run(TrainingData rows) {
    Moments moments = Moments.of(rows, inputSummary);
    FallbackToMllib.unless(
        moments.standardDeviations()[inputSummary.width()] > 0, "the label is constant");
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.HUBER, epsilon, 1, inputSummary.width()),
            intercept ? Objective.Offset.CENTRED : Objective.Offset.NONE,
            moments,
            regularization);
    int size = objective.size();
    double[] lower = filled(size, -Double.MAX_VALUE);
    lower[size - 1] = Double.MIN_VALUE;
    // MLlib starts from all ones. That puts each column's mean into every error, and a large mean
    // would take all the iterations to undo.
    double[] start = objective.centreNear(filled(size, 1));
    return new Minimizer(rows, objective, stopping)
        .minimizeBounded(lower, filled(size, Double.MAX_VALUE), start);
  }

  private static double[] filled(int size, double value) {
    double[] values = new double[size];
    Arrays.fill(values, value);
    return values;
  }
}
