package io.busbar.ml.internal.solver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import breeze.linalg.DenseVector;
import breeze.optimize.FirstOrderMinimizer;
import breeze.optimize.LBFGS;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.communicator.InProcessRanks;
import io.busbar.ml.internal.loop.LocalTrainingData;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

@SuppressWarnings({"rawtypes", "unchecked"})
class SlicedLbfgsTest {
  private static final int LENGTH = 5000;
  private static final int CORRECTIONS = 4;

  @ParameterizedTest
  @CsvSource({"0, 0", "1, 0", "25, 0", "1000, 0.01"})
  void itTakesTheSameStepsAsBreezeAndStopsAtTheSamePoint(int steps, double tolerance) {
    assertAsBreeze(SlicedLbfgsTest::valley, steps, tolerance);
  }

  @Test
  void aSearchThatFailsEndsAtTheLastGoodPoint() {
    assertAsBreeze(
        (x, gradient) -> {
          double value = valley(x, gradient);
          return value < 7000 ? Double.NaN : value;
        },
        100,
        0);
  }

  @Test
  void slicesGiveTheDirectionOfTheWhole() throws Exception {
    int[] bounds = {0, 0, 7, LENGTH};
    List<double[]> slices =
        InProcessRanks.run(
            3,
            null,
            comm ->
                lastDirection(
                    bounds[comm.rank()],
                    bounds[comm.rank() + 1],
                    sums -> comm.allReduce(sums, ReduceOp.SUM)));
    assertThat(slices.stream().flatMapToDouble(DoubleStream::of).toArray())
        .containsExactly(lastDirection(0, LENGTH, sums -> {}), within(1e-12));
  }

  @Test
  void negativeCurvatureMarksTheHistoryBroken() {
    var lbfgsHistory = new LbfgsHistory(CORRECTIONS);
    lbfgsHistory.apply(0, new double[] {1}, new double[1], sums -> {});
    assertThat(lbfgsHistory.isBroken()).isFalse();
    lbfgsHistory.apply(1, new double[] {2}, new double[1], sums -> {});
    assertThat(lbfgsHistory.isBroken()).isTrue();
  }

  /**
   * Descends a separable quadratic on a slice of the coordinates, and returns the last direction.
   */
  private static double[] lastDirection(int from, int to, Consumer<double[]> allReduce) {
    var lbfgsHistory = new LbfgsHistory(CORRECTIONS);
    double[] gradient = Arrays.copyOfRange(start(), from, to);
    double[] direction = new double[gradient.length];
    for (int step = 0; step < 2 * CORRECTIONS; step++) {
      lbfgsHistory.apply(0.3, gradient, direction, allReduce);
      Arrays.setAll(gradient, i -> gradient[i] + 0.3 * direction[i] * (1 + (from + i) % 5));
    }
    return direction;
  }

  private static void assertAsBreeze(
      ToDoubleBiFunction<double[], double[]> objective, int steps, double tolerance) {
    double[] theirs =
        path(new LBFGS(steps, CORRECTIONS, tolerance, DenseVector.space_Double()), objective);
    var stopping = new StoppingCriteria(steps, tolerance);
    assertThat(
            path(
                new SlicedLbfgs(new LocalTrainingData(), objective, LENGTH, CORRECTIONS, stopping),
                objective))
        .containsExactly(theirs, within(1e-7));
  }

  /** Returns the value of each state, and then the last point. */
  private static double[] path(
      FirstOrderMinimizer optimizer, ToDoubleBiFunction<double[], double[]> objective) {
    scala.collection.Iterator<FirstOrderMinimizer.State> states =
        optimizer.iterations(
            BreezeAdapters.function(
                x -> {
                  double[] gradient = new double[LENGTH];
                  double value = objective.applyAsDouble(BreezeAdapters.arrayOf(x), gradient);
                  return new Tuple2<>(value, BreezeAdapters.vectorOf(gradient));
                }),
            BreezeAdapters.vectorOf(start()));
    List<Double> values = new ArrayList<>();
    double[] x = {};
    while (states.hasNext()) {
      FirstOrderMinimizer.State state = states.next();
      values.add(state.value());
      x = BreezeAdapters.arrayOf(state.x());
    }
    return DoubleStream.concat(values.stream().mapToDouble(value -> value), DoubleStream.of(x))
        .toArray();
  }

  private static double[] start() {
    return new SplittableRandom(1).doubles(LENGTH, -3, 3).toArray();
  }

  /** A convex function that couples each coordinate to the one before. Its minimum is LENGTH. */
  private static double valley(double[] x, double[] gradient) {
    double value = 0;
    for (int i = 0; i < x.length; i++) {
      double root = Math.sqrt(1 + x[i] * x[i]);
      double gap = i == 0 ? 0 : x[i] - x[i - 1];
      value += root + (i % 7) * gap * gap / 2;
      gradient[i] = x[i] / root + (i % 7) * gap;
      gradient[Math.max(0, i - 1)] -= (i % 7) * gap;
    }
    return value;
  }
}
