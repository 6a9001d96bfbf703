package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;

/** Least squares by descent. The label is standardized too, and the penalty with it. */
public record SquaresSolver(Census census, boolean intercept, Penalty penalty, Limits limits)
    implements Solver<Coefficients> {
  @Override
  public long stateBytes() {
    return Descent.stateBytes(1, census.width());
  }

  @Override
  public Coefficients run(TrainingData rows) {
    Moments moments = Moments.of(rows, census);
    double labelDeviation = moments.standardDeviations()[census.width()];
    LeftToMllib.unless(labelDeviation > 0, "the label is constant");
    Penalty scaled = penalty.dividedBy(labelDeviation);
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.SQUARED, 1 / labelDeviation, 1, census.width()),
            intercept ? Objective.Offset.THROUGH_MEAN : Objective.Offset.NONE,
            moments,
            scaled);
    return new Descent(rows, objective, limits).from(new double[objective.size()], scaled);
  }
}
