package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.stage.FitProgress;
import java.util.List;

/**
 * The progress of an iterative solver.
 *
 * @param point the current coefficients, or for k-means the centroids
 * @param history the objective's value at each step so far
 */
public record IterationState(double[] point, double[] history) implements FitProgress {
  public static IterationState of(double[] point, List<Double> history) {
    return new IterationState(point, history.stream().mapToDouble(value -> value).toArray());
  }

  @Override
  public int steps() {
    return history.length;
  }
}
