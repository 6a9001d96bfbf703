package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.stage.Checkpoints;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All the input of a fit, as its {@link Solver} sees it. */
public interface TrainingData {
  /** Returns the sum of a pass over all rows, which is valid until the next call. */
  double[] sum(Pass pass, double[] point);

  /** Returns the rows that a selection picks, in the order of the input. */
  List<double[]> select(RowSelector selector, double[] point);

  /** Does work on a vector. Where there are no ranks to share it, all is one slice. */
  default void inSlices(
      SlicedComputation computation, double number, double[] vector, double[] result) {
    computation.apply(number, vector, result, sums -> {});
  }

  /** Returns one of the vectors that the work keeps, joined from its slices. */
  default double[] gather(SlicedComputation computation, int vector, int length) {
    return computation.getSlice(vector);
  }

  /** Gives the work's copies their slices of a vector to keep. */
  default void scatter(SlicedComputation computation, int vector, double[] whole) {
    computation.setSlice(vector, whole);
  }

  /** Returns where the solver can pause. It uses part 0. */
  default Checkpoints checkpoints() {
    return Checkpoints.NONE;
  }

  /** Returns where an earlier attempt had got to. */
  @Nullable IterationState resumed();

  /** Offers a state to resume from. It is asked for only now and then. */
  void reportProgress(Supplier<IterationState> state);
}
