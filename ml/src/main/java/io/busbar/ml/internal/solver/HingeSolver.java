package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;

/** A linear support vector machine. */
public record HingeSolver(
    InputSummary census, boolean intercept, Regularization penalty, StoppingCriteria limits)
    implements Solver<Coefficients> {
  @Override
  public long stateBytes() {
    return Minimizer.stateBytes(1, census.width());
  }

  @Override
  public Coefficients run(TrainingData rows) {
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.HINGE, 0, 1, census.width()),
            intercept ? Objective.Offset.CENTRED : Objective.Offset.NONE,
            Moments.of(rows, census),
            penalty);
    return new Minimizer(rows, objective, limits)
        .orthantWise(new double[objective.size()], penalty);
  }
}
