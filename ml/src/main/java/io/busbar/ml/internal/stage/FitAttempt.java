package io.busbar.ml.internal.stage;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The driver's record of one attempt of a fit's stage. The stage's rank 0 reports to it by RPC, and
 * learns from the replies whether to pause. Thread-safe.
 */
public final class FitAttempt implements AutoCloseable {
  private static final Map<UUID, FitAttempt> OPEN = new ConcurrentHashMap<>();

  public final UUID id = UUID.randomUUID();
  private final Optional<FitTracker> tracker = FitTracker.ofThisThread();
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

  private record StepEnded(UUID id, FitStep step) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      FitAttempt attempt = OPEN.get(id);
      if (attempt != null) {
        attempt.tracker.ifPresent(tracker -> tracker.onStep(step));
      }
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

  /**
   * Called on an executor: tells the driver that the stage is running, and how far it has got.
   * Throws if the driver has given up on the attempt.
   */
  public static void report(UUID id, @Nullable FitProgress progress) {
    if (!ask(new ProgressReport(id, progress))) {
      throw new IllegalStateException("The driver has given up this attempt of the fit.");
    }
  }

  /** Called on an executor after a step: asks the driver whether to pause. */
  static boolean shouldPause(UUID id, FitStep step) {
    return ask(new StepEnded(id, step));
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

  /** Returns the time from the ranks' start to the end of their first step, or -1 until then. */
  synchronized long startUpNanos() {
    return startUpNanos;
  }

  /** Sets the reply that rank 0 gets when it next asks whether to pause. */
  synchronized void setPausing(boolean wanted) {
    pauseRequested = wanted;
  }

  private synchronized boolean onStepEnded() {
    startUpNanos = startUpNanos < 0 ? System.nanoTime() - startNanos : startUpNanos;
    hasBeenAskedToPause |= pauseRequested;
    return pauseRequested;
  }

  /** Returns whether rank 0 was ever told to pause, so that a checkpoint may exist. */
  synchronized boolean hasBeenAskedToPause() {
    return hasBeenAskedToPause;
  }

  /**
   * Gives up on the attempt if its ranks have not started, and returns whether it did. If they
   * start later, they fail at once.
   */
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
