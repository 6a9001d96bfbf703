package io.busbar.ml.internal.loop;

import java.io.Serializable;
import java.util.function.Consumer;

/**
 * A computation on a long vector, of which each rank takes one slice. Each rank gets a copy of this
 * object before the first call, and the copy keeps its state between calls.
 */
public interface SlicedComputation extends Serializable {
  /**
   * Computes one slice of the result from the same slice of the input.
   *
   * @param number a scalar argument, the same for all slices
   * @param allReduce replaces an array's elements by their sums over all slices
   */
  void apply(double number, double[] slice, double[] result, Consumer<double[]> allReduce);

  /** Returns this copy's slice of the state vector with that index. */
  double[] getSlice(int vector);

  /** Replaces this copy's slice of a state vector, and takes ownership of the array. */
  void setSlice(int vector, double[] slice);
}
