package io.busbar.ml.internal.loop;

import java.io.Serializable;
import java.util.function.Consumer;

/**
 * Work on a long vector, of which each rank takes a slice. The ranks get their copies before the
 * first call, and each copy keeps its state from call to call.
 */
public interface SlicedComputation extends Serializable {
  /**
   * Fills a slice of the result.
   *
   * @param total replaces some numbers by their sums over all slices
   */
  void apply(double number, double[] slice, double[] result, Consumer<double[]> allReduce);

  /** Returns this copy's slice of one of the vectors in its state. */
  double[] getSlice(int vector);

  /** Takes over such a slice. */
  void setSlice(int vector, double[] slice);
}
