package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.stage.Checkpoints;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The whole input of a fit, as its {@link Solver} sees it. */
public interface TrainingData {
  /** Returns a pass's sum over all rows. The array is valid until the next call. */
  double[] sum(Pass pass, double[] point);

  /** Returns the selected rows, in the order of the input. */
  List<double[]> select(RowSelector selector, double[] point);

  /** Runs a computation on a vector. Without ranks to share it, the whole vector is one slice. */
  default void inSlices(
      SlicedComputation computation, double number, double[] vector, double[] result) {
    computation.apply(number, vector, result, sums -> {});
  }

  /** Returns one of the computation's state vectors, joined from its slices. */
  default double[] gather(SlicedComputation computation, int vector, int length) {
    return computation.getSlice(vector);
  }

  /** Replaces one of the computation's state vectors, giving each copy its slice. */
  default void scatter(SlicedComputation computation, int vector, double[] whole) {
    computation.setSlice(vector, whole);
  }

  /** Returns the checkpoints through which the solver can pause. A solver uses part 0. */
  default Checkpoints checkpoints() {
    return Checkpoints.NONE;
  }

  /** Returns the progress of an earlier attempt, or null. */
  @Nullable IterationState resumed();

  /**
   * Offers a state to resume from after a failure. The supplier is called only when a report is
   * due.
   */
  void reportProgress(Supplier<IterationState> state);
}
