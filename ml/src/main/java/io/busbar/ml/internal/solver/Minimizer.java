package io.busbar.ml.internal.solver;

import static io.busbar.ml.internal.solver.BreezeAdapters.arrayOf;
import static io.busbar.ml.internal.solver.BreezeAdapters.lookUp;
import static io.busbar.ml.internal.solver.BreezeAdapters.vectorOf;
import static java.util.Objects.requireNonNull;

import breeze.optimize.CachedDiffFunction;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.LBFGSB;
import breeze.optimize.OWLQN;
import io.busbar.ml.internal.loop.IterationState;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.FitStep;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Minimizes an {@link Objective} with the optimizer that MLlib would use: L-BFGS, OWL-QN or
 * L-BFGS-B. It also pauses and resumes the optimizer.
 */
@SuppressWarnings({"rawtypes", "unchecked"}) // Breeze's types cannot be written in Java.
final class Minimizer {
  private static final int CORRECTIONS = 10;
  private static final int BOUNDED_SEARCH_STEPS = 64;

  /** The vectors of the corrections, and those that one step and its messages need. */
  private static final int VECTORS = 2 * CORRECTIONS + 20;

  private final TrainingData rows;
  private final Objective objective;
  private final double tolerance;
  private final int maxIter;
  private final @Nullable IterationState resumed;
  private final @Nullable Iterator<Object> checkpoint;
  private final OptimizerCheckpoint.@Nullable Header header;
  private final int steps;

  Minimizer(TrainingData rows, Objective objective, StoppingCriteria stopping) {
    this.rows = rows;
    this.objective = objective;
    tolerance = stopping.tolerance();
    maxIter = stopping.maxIter();
    resumed = rows.resumed();
    checkpoint = rows.checkpoints().load(0);
    header = checkpoint == null ? null : (OptimizerCheckpoint.Header) checkpoint.next();
    steps =
        header != null
            ? header.steps()
            : stopping.maxIter() - (resumed == null ? 0 : resumed.history().length - 1);
  }

  static long stateBytes(int outputs, int width) {
    return (long) VECTORS * Double.BYTES * outputs * (width + 2L);
  }

  /** Uses OWL-QN if the regularization has an L1 term, and otherwise L-BFGS. */
  Coefficients minimize(double[] start, Regularization regularization) {
    return regularization.hasL1()
        ? minimizeWithOwlqn(start, regularization)
        : run(
            new SlicedLbfgs(
                rows,
                objective::calculate,
                start.length,
                CORRECTIONS,
                new StoppingCriteria(steps, tolerance)),
            start);
  }

  Coefficients minimizeWithOwlqn(double[] start, Regularization regularization) {
    double[] lasso = new double[start.length];
    Arrays.setAll(
        lasso,
        i ->
            Double.isNaN(objective.deviationAt(i))
                ? 0
                : regularization.lasso(objective.deviationAt(i)));
    return run(
        new OWLQN(
            steps, CORRECTIONS, lookUp(lasso), tolerance, breeze.linalg.DenseVector.space_Double()),
        start);
  }

  Coefficients minimizeBounded(double[] lower, double[] upper, double[] start) {
    return run(
        new LBFGSB(
            vectorOf(lower),
            vectorOf(upper),
            steps,
            CORRECTIONS,
            tolerance,
            BOUNDED_SEARCH_STEPS,
            BOUNDED_SEARCH_STEPS),
        start);
  }

  private Coefficients run(FirstOrderMinimizer optimizer, double[] start) {
    var function =
        new CachedDiffFunction(
            BreezeAdapters.function(this::calculate),
            breeze.linalg.DenseVector.space_Double().copy());
    List<Double> history = new ArrayList<>();
    FirstOrderMinimizer.State first;
    if (header != null) {
      history.addAll(header.history());
      first = OptimizerCheckpoint.read(optimizer, header, requireNonNull(checkpoint), rows);
    } else {
      if (resumed != null) { // The optimizer's first state repeats the last entry of the history.
        Arrays.stream(resumed.history(), 0, resumed.history().length - 1).forEach(history::add);
      }
      double[] x = resumed == null ? start : resumed.point().clone();
      first = (FirstOrderMinimizer.State) optimizer.iterations(function, vectorOf(x)).next();
    }
    scala.collection.Iterator<FirstOrderMinimizer.State> states =
        optimizer.infiniteIterations(function, first);
    for (int lastStep = first.iter(); ; ) {
      FirstOrderMinimizer.State state = states.next();
      boolean isLast =
          optimizer.convergenceCheck().apply(state, state.convergenceInfo()).isDefined();
      // Pause only after a step that advanced. After a failed line search, Breeze's iterator has a
      // flag that is not in the state.
      if (!isLast
          && state.iter() > lastStep
          && rows.checkpoints()
              .isDue(new FitStep(history.size(), maxIter, state.adjustedValue()))) {
        rows.checkpoints()
            .save(0, OptimizerCheckpoint.write(optimizer, state, steps, history, rows));
        throw new FitPaused();
      }
      lastStep = state.iter();
      double[] reached = arrayOf(state.x());
      history.add(state.adjustedValue());
      rows.reportProgress(() -> IterationState.of(reached.clone(), history));
      if (isLast) {
        return objective.modelAt(IterationState.of(reached, history));
      }
    }
  }

  private Tuple2<Object, Object> calculate(Object vector) {
    double[] x = arrayOf(vector);
    double[] gradient = new double[x.length];
    return new Tuple2<>(objective.calculate(x, gradient), vectorOf(gradient));
  }
}
