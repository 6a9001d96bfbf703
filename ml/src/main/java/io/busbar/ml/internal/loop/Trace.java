package io.busbar.ml.internal.loop;

import java.util.List;

/**
 * Where an iteration stands.
 *
 * @param history the objective at each step so far
 */
public record Trace(double[] point, double[] history) implements Progress {
  public static Trace of(double[] point, List<Double> history) {
    return new Trace(point, history.stream().mapToDouble(value -> value).toArray());
  }

  @Override
  public int steps() {
    return history.length;
  }
}
