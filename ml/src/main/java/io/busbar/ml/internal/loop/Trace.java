package io.busbar.ml.internal.loop;

import java.io.Serializable;
import java.util.List;

/**
 * Where an iteration stands.
 *
 * @param history the objective at each step so far
 */
public record Trace(double[] point, double[] history) implements Serializable {
  public static Trace of(double[] point, List<Double> history) {
    return new Trace(point, history.stream().mapToDouble(value -> value).toArray());
  }
}
