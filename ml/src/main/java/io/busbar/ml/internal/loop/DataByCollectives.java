package io.busbar.ml.internal.loop;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of {@link TrainingData}. */
record DataByCollectives(FitTask task, Rank rank) implements TrainingData {
  @Override
  public double[] sum(Pass pass, double[] point) {
    return task.sum(pass, point);
  }

  @Override
  public List<double[]> select(Selection selection, double[] point) {
    return task.select(selection, point);
  }

  @Override
  public @Nullable Trace resumed() {
    return (Trace) rank.resumed();
  }

  @Override
  public void reached(Supplier<Trace> trace) {
    rank.reached().accept(trace);
  }
}
