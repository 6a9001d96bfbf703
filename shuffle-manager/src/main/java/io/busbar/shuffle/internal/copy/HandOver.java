package io.busbar.shuffle.internal.copy;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.driver.CopyRpcs;
import io.busbar.shuffle.internal.store.OutputSummary;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a leaving executor alive until other executors, or the storage, have its output. The others
 * pull the data; this only reports to the driver, and waits for its word. Thread-safe.
 */
final class HandOver {
  private static final Logger LOG = LoggerFactory.getLogger(HandOver.class);
  private static final long REPORT_MILLIS = 200;

  /** An executor also stops because its driver has died. That must not delay it for long. */
  private static final long FIRST_ANSWER_MILLIS = 3000;

  /** A hand-over is given up when no output has arrived elsewhere for this long. */
  private static final long STALL_MILLIS = 25_000;

  private final String executorId;
  private final DriverLink driver;
  private final Supplier<List<OutputSummary>> takeUnreported;
  private @Nullable Thread reporter;

  /** The numbers of the last report that was started, and of the last that left nothing to do. */
  private long started;

  private long cleared;
  private int remaining;
  private long deadlineNanos;
  private boolean isExiting;
  private boolean hasEnded;

  HandOver(String executorId, DriverLink driver, Supplier<List<OutputSummary>> takeUnreported) {
    this.executorId = executorId;
    this.driver = driver;
    this.takeUnreported = takeUnreported;
  }

  /** Starts to report, unless that has been done. Tasks may still finish and add outputs. */
  synchronized void start() {
    if (reporter == null) {
      extendDeadline(FIRST_ANSWER_MILLIS);
      reporter = new Thread(this::report, "busbar-hand-over");
      reporter.setDaemon(true);
      reporter.start();
    }
  }

  synchronized boolean hasStarted() {
    return reporter != null;
  }

  /** Returns once the outputs are elsewhere, or cannot get there. The executor then exits. */
  void finish() {
    try {
      Thread thread;
      synchronized (this) {
        if (hasEnded) {
          return;
        }
        isExiting = true;
        start();
        if (!awaitAllSoFar() && remaining > 0) {
          LOG.warn("Busbar could not hand over {} map outputs before this exit.", remaining);
        }
        hasEnded = true;
        notifyAll();
        thread = requireNonNull(reporter);
      }
      thread.join(REPORT_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Holds back a map task that has committed during the hand-over, until its output is elsewhere.
   * If the executor exits first, Spark has not heard of the output, and just runs the task again.
   */
  synchronized void awaitCommitted() throws InterruptedException {
    if (reporter != null && !awaitAllSoFar()) {
      holdIfExiting();
    }
  }

  /** Holds back a task while the process exits, since it would only add output to hand over. */
  synchronized void holdIfExiting() throws InterruptedException {
    while (isExiting && !hasEnded) {
      wait(REPORT_MILLIS);
    }
    for (long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(STALL_MILLIS);
        isExiting && System.nanoTime() - end < 0; ) {
      wait(REPORT_MILLIS);
    }
  }

  /** Waits for a later report that leaves nothing to do, and returns whether there was one. */
  private boolean awaitAllSoFar() throws InterruptedException {
    long needed = started + 1;
    notifyAll();
    while (cleared < needed && !hasEnded && System.nanoTime() - deadlineNanos < 0) {
      wait(REPORT_MILLIS);
    }
    return cleared >= needed;
  }

  private void report() {
    try {
      for (long number = 1; begin(number); number++) {
        end(number, driver.ask(new CopyRpcs.HandingOver(executorId, takeUnreported.get())));
      }
      driver.ask(new CopyRpcs.Exited(executorId));
    } catch (IOException | InterruptedException e) {
      LOG.debug("The driver takes no hand-over.", e);
      synchronized (this) {
        extendDeadline(0);
        notifyAll();
      }
    }
  }

  private synchronized boolean begin(long number) {
    started = number;
    return !hasEnded;
  }

  @SuppressWarnings("WaitNotInLoop") // An early report does no harm.
  private synchronized void end(long number, int nowRemaining) throws InterruptedException {
    if (nowRemaining == 0 || nowRemaining != remaining) {
      extendDeadline(STALL_MILLIS);
    }
    remaining = nowRemaining;
    cleared = remaining == 0 ? number : cleared;
    notifyAll();
    if (!hasEnded) {
      wait(REPORT_MILLIS);
    }
  }

  private void extendDeadline(long millis) {
    deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
  }
}
