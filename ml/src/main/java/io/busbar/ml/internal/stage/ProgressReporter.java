package io.busbar.ml.internal.stage;

import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Reports rank 0's progress to the driver, at most once a second. */
public final class ProgressReporter implements Consumer<Supplier<? extends FitProgress>> {
  private static final long MIN_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The least interval between reports, as a multiple of the time that a report takes. */
  private static final int INTERVAL_FACTOR = 50;

  private final UUID attempt;
  private long nextNanos = System.nanoTime() + MIN_INTERVAL_NANOS;

  public ProgressReporter(UUID attempt) {
    this.attempt = attempt;
  }

  @Override
  public void accept(Supplier<? extends FitProgress> progress) {
    long start = System.nanoTime();
    if (start - nextNanos >= 0) {
      FitAttempt.report(attempt, progress.get());
      long end = System.nanoTime();
      nextNanos = end + Math.max(MIN_INTERVAL_NANOS, INTERVAL_FACTOR * (end - start));
    }
  }
}
