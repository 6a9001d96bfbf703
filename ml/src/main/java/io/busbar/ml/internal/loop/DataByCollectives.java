package io.busbar.ml.internal.loop;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's side of {@link TrainingData}. It sends the driver a state to resume from, now and then.
 */
final class DataByCollectives implements TrainingData {
  private static final long MIN_SAVE_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** So that saving takes at most a fiftieth of the time. */
  private static final int PAUSES_PER_SAVE = 50;

  private final FitTask rank;
  private final UUID attempt;
  private final @Nullable Trace resumed;
  private long nextSaveNanos = System.nanoTime() + MIN_SAVE_PAUSE_NANOS;

  DataByCollectives(FitTask rank, UUID attempt, @Nullable Trace resumed) {
    this.rank = rank;
    this.attempt = attempt;
    this.resumed = resumed;
  }

  @Override
  public double[] sum(Pass pass, double[] point) {
    return rank.sum(pass, point);
  }

  @Override
  public List<double[]> select(Selection selection, double[] point) {
    return rank.select(selection, point);
  }

  @Override
  public @Nullable Trace resumed() {
    return resumed;
  }

  @Override
  public void reached(Supplier<Trace> trace) {
    long start = System.nanoTime();
    if (start - nextSaveNanos >= 0) {
      Attempt.report(attempt, trace.get());
      long end = System.nanoTime();
      nextSaveNanos = end + Math.max(MIN_SAVE_PAUSE_NANOS, PAUSES_PER_SAVE * (end - start));
    }
  }
}
