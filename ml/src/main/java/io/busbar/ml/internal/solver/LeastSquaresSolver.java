package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;

/**
 * Trains least squares by L-BFGS or OWL-QN. The label is standardized too, and the regularization
 * is scaled to match.
 */
public record LeastSquaresSolver(
    InputSummary inputSummary,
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
    double labelDeviation = moments.standardDeviations()[inputSummary.width()];
    FallbackToMllib.unless(labelDeviation > 0, "the label is constant");
    Regularization scaled = regularization.dividedBy(labelDeviation);
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.SQUARED, 1 / labelDeviation, 1, inputSummary.width()),
            intercept ? Objective.Offset.THROUGH_MEAN : Objective.Offset.NONE,
            moments,
            scaled);
    return new Minimizer(rows, objective, stopping).minimize(new double[objective.size()], scaled);
  }
}
