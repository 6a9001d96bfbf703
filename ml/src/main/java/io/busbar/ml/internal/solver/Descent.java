package io.busbar.ml.internal.solver;

import static io.busbar.ml.internal.solver.Breeze.arrayOf;
import static io.busbar.ml.internal.solver.Breeze.lookUp;
import static io.busbar.ml.internal.solver.Breeze.vectorOf;

import breeze.optimize.CachedDiffFunction;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.LBFGSB;
import breeze.optimize.OWLQN;
import io.busbar.ml.internal.loop.Trace;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Minimizes an {@link Objective} by the method that MLlib would use. */
@SuppressWarnings({"rawtypes", "unchecked"}) // Breeze's types cannot be written in Java.
final class Descent {
  private static final int CORRECTIONS = 10;
  private static final int BOUNDED_SEARCH_STEPS = 64;

  /** The corrections, and the vectors that one step and its messages need. */
  private static final int VECTORS = 2 * CORRECTIONS + 20;

  private final TrainingData rows;
  private final Objective objective;
  private final double tolerance;
  private final @Nullable Trace resumed;
  private final int steps;

  Descent(TrainingData rows, Objective objective, Limits limits) {
    this.rows = rows;
    this.objective = objective;
    tolerance = limits.tolerance();
    resumed = rows.resumed();
    steps = limits.steps() - (resumed == null ? 0 : resumed.history().length - 1);
  }

  static long stateBytes(int outputs, int width) {
    return (long) VECTORS * Double.BYTES * outputs * (width + 2L);
  }

  /** Uses OWL-QN if the penalty has a lasso part, and else L-BFGS. */
  Coefficients from(double[] start, Penalty penalty) {
    return penalty.hasLasso()
        ? orthantWise(start, penalty)
        : run(
            new SlicedLbfgs(
                rows,
                objective::calculate,
                start.length,
                CORRECTIONS,
                new Limits(steps, tolerance)),
            start);
  }

  Coefficients orthantWise(double[] start, Penalty penalty) {
    double[] lasso = new double[start.length];
    Arrays.setAll(
        lasso,
        i -> Double.isNaN(objective.deviationAt(i)) ? 0 : penalty.lasso(objective.deviationAt(i)));
    return run(
        new OWLQN(
            steps, CORRECTIONS, lookUp(lasso), tolerance, breeze.linalg.DenseVector.space_Double()),
        start);
  }

  Coefficients within(double[] lower, double[] upper, double[] start) {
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
    List<Double> history = new ArrayList<>();
    double[] x = resumed == null ? start : resumed.point().clone();
    if (resumed != null) { // The first state repeats the last one.
      Arrays.stream(resumed.history(), 0, resumed.history().length - 1).forEach(history::add);
    }
    scala.collection.Iterator<FirstOrderMinimizer.State> states =
        optimizer.iterations(
            new CachedDiffFunction(
                Breeze.function(this::calculate), breeze.linalg.DenseVector.space_Double().copy()),
            vectorOf(x));
    while (states.hasNext()) {
      FirstOrderMinimizer.State state = states.next();
      double[] reached = arrayOf(state.x());
      history.add(state.adjustedValue());
      rows.reached(() -> Trace.of(reached.clone(), history));
      x = reached;
    }
    return objective.modelAt(Trace.of(x, history));
  }

  private Tuple2<Object, Object> calculate(Object vector) {
    double[] x = arrayOf(vector);
    double[] gradient = new double[x.length];
    return new Tuple2<>(objective.calculate(x, gradient), vectorOf(gradient));
  }
}
