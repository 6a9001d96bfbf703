package io.busbar.ml.internal.stage;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The driver's record of one stage of a fit, which its rank 0 reports to. Thread-safe. */
public final class FitAttempt implements AutoCloseable {
  private static final Map<UUID, FitAttempt> OPEN = new ConcurrentHashMap<>();

  public final UUID id = UUID.randomUUID();
  private boolean started;
  private boolean givenUp;
  private boolean pauseRequested;
  private boolean hasBeenAskedToPause;
  private long startNanos;
  private long startUpNanos = -1;
  private @Nullable FitProgress latest;

  private record ProgressReport(UUID id, @Nullable FitProgress progress)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      FitAttempt attempt = OPEN.get(id);
      return attempt != null && attempt.onReport(progress);
    }
  }

  private record StepEnded(UUID id) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      FitAttempt attempt = OPEN.get(id);
      return attempt != null && attempt.onStepEnded();
    }
  }

  private FitAttempt(@Nullable FitProgress resumed) {
    latest = resumed;
  }

  static FitAttempt open(@Nullable FitProgress resumed) {
    var attempt = new FitAttempt(resumed);
    OPEN.put(attempt.id, attempt);
    return attempt;
  }

  /** On an executor: says that the stage runs, and throws if the driver no longer wants it. */
  public static void report(UUID id, @Nullable FitProgress progress) {
    if (!ask(new ProgressReport(id, progress))) {
      throw new IllegalStateException("The driver has given up this attempt of the fit.");
    }
  }

  /** On an executor, after a step. */
  static boolean shouldPause(UUID id) {
    return ask(new StepEnded(id));
  }

  private static boolean ask(DriverRpc<Boolean> rpc) {
    try {
      return BusbarExecutorPlugin.runtime().ask(rpc);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  synchronized boolean hasStarted() {
    return started;
  }

  /** Returns how long the ranks took until their first step had ended, or -1 before that. */
  synchronized long startUpNanos() {
    return startUpNanos;
  }

  /** Says what rank 0 is to hear when its step has ended. */
  synchronized void setPausing(boolean wanted) {
    pauseRequested = wanted;
  }

  private synchronized boolean onStepEnded() {
    startUpNanos = startUpNanos < 0 ? System.nanoTime() - startNanos : startUpNanos;
    hasBeenAskedToPause |= pauseRequested;
    return pauseRequested;
  }

  /** Returns whether its ranks may have saved a checkpoint. */
  synchronized boolean hasBeenAskedToPause() {
    return hasBeenAskedToPause;
  }

  /** Returns whether it has given up. If so, a stage that starts later ends at once. */
  synchronized boolean giveUpUnlessStarted() {
    givenUp = !started;
    return givenUp;
  }

  synchronized @Nullable FitProgress latest() {
    return latest;
  }

  private synchronized boolean onReport(@Nullable FitProgress progress) {
    startNanos = started ? startNanos : System.nanoTime();
    started = !givenUp;
    latest = progress != null ? progress.mergeWith(latest) : latest;
    return started;
  }

  @Override
  public void close() {
    OPEN.remove(id);
  }
}
