package io.busbar.ml.internal.solver;

import breeze.optimize.CachedDiffFunction;
import breeze.optimize.DiffFunction;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.LBFGS;
import breeze.optimize.LBFGSB;
import breeze.optimize.OWLQN;
import io.busbar.ml.internal.loop.Trace;
import io.busbar.ml.internal.loop.TrainingData;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Minimizes an {@link Objective} with the optimizer of Breeze's that MLlib would use. */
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
            new LBFGS(steps, CORRECTIONS, tolerance, breeze.linalg.DenseVector.space_Double()),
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
    double[] x = resumed == null ? start : resumed.point();
    if (resumed != null) { // The first state repeats the last one.
      Arrays.stream(resumed.history(), 0, resumed.history().length - 1).forEach(history::add);
    }
    scala.collection.Iterator<FirstOrderMinimizer.State> states =
        optimizer.iterations(
            new CachedDiffFunction(
                forBreeze(objective), breeze.linalg.DenseVector.space_Double().copy()),
            vectorOf(x));
    while (states.hasNext()) {
      FirstOrderMinimizer.State state = states.next();
      double[] reached = arrayOf(state.x());
      history.add(state.adjustedValue());
      rows.reached(() -> Trace.of(reached, history));
      x = reached;
    }
    return objective.modelAt(Trace.of(x, history));
  }

  /**
   * Makes the lambda that javac will not: the interface has two methods {@code apply} that differ
   * only in what they return.
   */
  private static DiffFunction forBreeze(Objective objective) {
    try {
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      MethodType calculate = MethodType.methodType(Tuple2.class, Object.class);
      return (DiffFunction)
          LambdaMetafactory.metafactory(
                  lookup,
                  "calculate",
                  MethodType.methodType(DiffFunction.class, Objective.class),
                  calculate,
                  lookup.findVirtual(Objective.class, "calculate", calculate),
                  calculate)
              .getTarget()
              .invoke(objective);
    } catch (Throwable e) {
      throw new LinkageError("Breeze's functions differ", e);
    }
  }

  static scala.Function1<Object, Object> lookUp(double[] table) {
    return index -> table[(Integer) index];
  }

  static breeze.linalg.DenseVector<Object> vectorOf(double[] values) {
    return new breeze.linalg.DenseVector$mcD$sp(values);
  }

  /** Every vector that the optimizers make fills its array. */
  static double[] arrayOf(Object vector) {
    return (double[]) ((breeze.linalg.DenseVector) vector).data();
  }
}
