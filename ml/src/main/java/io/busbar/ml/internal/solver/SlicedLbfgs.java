package io.busbar.ml.internal.solver;

import static io.busbar.ml.internal.solver.BreezeAdapters.arrayOf;
import static io.busbar.ml.internal.solver.BreezeAdapters.vectorOf;

import breeze.linalg.DenseVector;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.NaNHistory;
import breeze.optimize.StepSizeUnderflow;
import breeze.optimize.StochasticDiffFunction;
import breeze.optimize.StrongWolfeLineSearch;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.function.ToDoubleBiFunction;
import org.apache.spark.ml.linalg.BLAS$;
import scala.Tuple2;

/**
 * L-BFGS whose corrections are sliced across the ranks. The line search, and the rules for when to
 * stop or restart, are Breeze's, as in MLlib. A state's vectors are valid only until the next
 * state.
 */
// Breeze's types cannot be written in Java, and nothing serializes its optimizers.
@SuppressWarnings({"rawtypes", "unchecked", "serial"})
final class SlicedLbfgs extends FirstOrderMinimizer {
  // As in Breeze's LBFGS.
  private static final int REMEMBERED_VALUES = 20;
  private static final int SEARCH_STEPS = 10;
  private static final double LEAST_MOVE = 1e-10;

  private final TrainingData rows;
  private final ToDoubleBiFunction<double[], double[]> objective;
  private final int corrections;
  private final double[] direction;

  // The line search's last trial: its point, its step size, and the gradient and value there.
  private double[] trial;
  private double stepSize;
  private double[] gradient;
  private double value;

  /** The objective takes a point, fills in its gradient, and returns its value. */
  SlicedLbfgs(
      TrainingData rows,
      ToDoubleBiFunction<double[], double[]> objective,
      int length,
      int corrections,
      StoppingCriteria stopping) {
    super(
        stopping.maxIter(),
        stopping.tolerance(),
        REMEMBERED_VALUES,
        true,
        DenseVector.space_Double());
    this.rows = rows;
    this.objective = objective;
    this.corrections = corrections;
    direction = new double[length];
    trial = new double[length];
    gradient = new double[length];
  }

  /** Returns the size of the last step, which is not in the {@link LbfgsHistory} yet. */
  double lastStep() {
    return stepSize;
  }

  void setLastStep(double step) {
    stepSize = step;
  }

  @Override
  public Object initialHistory(StochasticDiffFunction unused, Object x) {
    return new LbfgsHistory(corrections);
  }

  /** Evaluates only the starting point. The line search has already evaluated each later one. */
  @Override
  public Tuple2 calculateObjective(StochasticDiffFunction function, Object x, Object history) {
    return arrayOf(x) == trial ? new Tuple2<>(value, vectorOf(gradient)) : function.calculate(x);
  }

  @Override
  public Object chooseDescentDirection(State state, StochasticDiffFunction unused) {
    var lbfgsHistory = (LbfgsHistory) state.history();
    rows.inSlices(lbfgsHistory, stepSize, arrayOf(state.grad()), direction);
    if (lbfgsHistory.isBroken()) {
      throw new NaNHistory();
    }
    return vectorOf(direction);
  }

  @Override
  public double determineStepSize(State state, StochasticDiffFunction unused, Object along) {
    double[] startGradient = arrayOf(state.grad());
    var line =
        BreezeAdapters.function(
            step -> {
              if ((Double) step == 0) {
                return new Tuple2<>(state.value(), dot(startGradient, direction));
              }
              tryStep(state, (Double) step);
              return new Tuple2<>(value, dot(gradient, direction));
            });
    double first = state.iter() == 0 ? 1 / Math.sqrt(dot(direction, direction)) : 1;
    double step = new StrongWolfeLineSearch(SEARCH_STEPS, SEARCH_STEPS).minimize(line, first);
    if (step * Math.sqrt(dot(startGradient, startGradient)) < LEAST_MOVE) {
      throw new StepSizeUnderflow();
    }
    return step;
  }

  @Override
  public Object takeStep(State state, Object along, double step) {
    if (step != stepSize) {
      tryStep(state, step);
    }
    return vectorOf(trial);
  }

  /**
   * The step enters the history only with the next direction. This just reuses the old state's
   * vectors for the next trials.
   */
  @Override
  public Object updateHistory(
      Object x, Object startGradient, double reached, StochasticDiffFunction unused, State old) {
    trial = arrayOf(old.x());
    gradient = arrayOf(old.grad());
    return old.history();
  }

  private void tryStep(State state, double step) {
    double[] from = arrayOf(state.x());
    double[] to = trial;
    for (int i = 0; i < to.length; i++) {
      to[i] = from[i] + step * direction[i];
    }
    stepSize = step;
    value = objective.applyAsDouble(to, gradient);
  }

  private static double dot(double[] a, double[] b) {
    return BLAS$.MODULE$.javaBLAS().ddot(a.length, a, 1, b, 1);
  }
}
