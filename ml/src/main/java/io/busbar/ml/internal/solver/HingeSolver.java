package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;

/** Trains a linear support vector machine: the hinge loss, minimized by OWL-QN as in MLlib. */
public record HingeSolver(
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
    var objective =
        new Objective(
            rows,
            new LossPass(Loss.HINGE, 0, 1, inputSummary.width()),
            intercept ? Objective.Offset.CENTRED : Objective.Offset.NONE,
            Moments.of(rows, inputSummary),
            regularization);
    return new Minimizer(rows, objective, stopping)
        .minimizeWithOwlqn(new double[objective.size()], regularization);
  }
}
