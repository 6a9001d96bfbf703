package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Gramian;
import io.busbar.ml.internal.pass.Moments;
import java.io.Serializable;
import java.util.stream.IntStream;

/**
 * Computes the {@link Gramian} of the first {@code size} columns, for the driver to solve or
 * decompose.
 */
public record GramianSolver(InputSummary inputSummary, int size)
    implements Solver<GramianSolver.Result> {
  /**
   * The packed triangle, its lines while they are summed, and two copies on the way to the driver.
   */
  private static final int COPIES = 4;

  /** The centred Gramian, the columns' means, and the total weight. */
  public record Result(double[] gramian, double[] mean, double weight) implements Serializable {}

  @Override
  public long stateBytes() {
    return (long) COPIES * Double.BYTES * Gramian.at(size, 0);
  }

  @Override
  public Result run(TrainingData rows) {
    Moments moments = Moments.of(rows, inputSummary);
    return new Result(
        Gramian.of(rows, inputSummary, moments, size),
        IntStream.range(0, size).mapToDouble(moments::mean).toArray(),
        moments.weight());
  }
}
