package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.stage.Checkpoints;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link TrainingData} of a solver on rank 0, which reaches the other ranks by collectives. */
record CollectiveTrainingData(SolverTask task, RankContext rank) implements TrainingData {
  /** For a shorter vector, rank 0 alone is faster than distributing the slices. */
  private static final int MIN_SLICED_LENGTH = 1 << 14;

  @Override
  public double[] sum(Pass pass, double[] point) {
    return task.sum(pass, point);
  }

  @Override
  public List<double[]> select(RowSelector selector, double[] point) {
    return task.select(selector, point);
  }

  @Override
  public void inSlices(
      SlicedComputation computation, double number, double[] vector, double[] result) {
    if (!isSliced(vector.length)) {
      TrainingData.super.inSlices(computation, number, vector, result);
    } else {
      task.inSlices(computation, number, vector, result);
    }
  }

  @Override
  public double[] gather(SlicedComputation computation, int vector, int length) {
    return isSliced(length)
        ? task.gatherState(computation, vector, length)
        : computation.getSlice(vector);
  }

  @Override
  public void scatter(SlicedComputation computation, int vector, double[] whole) {
    if (isSliced(whole.length)) {
      task.scatterState(computation, vector, whole);
    } else {
      computation.setSlice(vector, whole);
    }
  }

  @Override
  public Checkpoints checkpoints() {
    return rank.checkpoints();
  }

  @Override
  public @Nullable IterationState resumed() {
    return (IterationState) rank.resumed();
  }

  @Override
  public void reportProgress(Supplier<IterationState> state) {
    rank.progressSink().accept(state);
  }

  private boolean isSliced(int length) {
    return length >= MIN_SLICED_LENGTH && rank.comm().size() > 1;
  }
}
