package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;

/** Least squares by descent. The label is standardized too, and the penalty with it. */
public record LeastSquaresSolver(
    InputSummary census, boolean intercept, Regularization penalty, StoppingCriteria limits)
    implements Solver<Coefficients> {
  @Override
  public long stateBytes() {
    return Minimizer.stateBytes(1, census.width());
  }

  @Override
  public Coefficients run(TrainingData rows) {
    Moments moments = Moments.of(rows, census);
    double labelDeviation = moments.standardDeviations()[census.width()];
    FallbackToMllib.unless(labelDeviation > 0, "the label is constant");
    Regularization scaled = penalty.dividedBy(labelDeviation);
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.SQUARED, 1 / labelDeviation, 1, census.width()),
            intercept ? Objective.Offset.THROUGH_MEAN : Objective.Offset.NONE,
            moments,
            scaled);
    return new Minimizer(rows, objective, limits).from(new double[objective.size()], scaled);
  }
}
