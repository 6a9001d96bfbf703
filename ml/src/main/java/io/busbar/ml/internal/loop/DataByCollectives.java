package io.busbar.ml.internal.loop;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of {@link TrainingData}. */
record DataByCollectives(FitTask task, RankContext rank) implements TrainingData {
  /** Rank 0 is done with a shorter vector before the others could be. */
  private static final int MIN_SLICED_LENGTH = 1 << 14;

  @Override
  public double[] sum(Pass pass, double[] point) {
    return task.sum(pass, point);
  }

  @Override
  public List<double[]> select(RowSelector selection, double[] point) {
    return task.select(selection, point);
  }

  @Override
  public void inSlices(SlicedComputation work, double number, double[] vector, double[] result) {
    if (!isSliced(vector.length)) {
      TrainingData.super.inSlices(work, number, vector, result);
    } else {
      task.inSlices(work, number, vector, result);
    }
  }

  @Override
  public double[] gather(SlicedComputation work, int vector, int length) {
    return isSliced(length) ? task.gatherKept(work, vector, length) : work.kept(vector);
  }

  @Override
  public void scatter(SlicedComputation work, int vector, double[] whole) {
    if (isSliced(whole.length)) {
      task.scatterKept(work, vector, whole);
    } else {
      work.keep(vector, whole);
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
  public void reached(Supplier<IterationState> trace) {
    rank.reached().accept(trace);
  }

  private boolean isSliced(int length) {
    return length >= MIN_SLICED_LENGTH && rank.comm().size() > 1;
  }
}
