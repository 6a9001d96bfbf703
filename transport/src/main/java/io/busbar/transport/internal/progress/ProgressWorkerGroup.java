package io.busbar.transport.internal.progress;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A transport's workers, and how a caller waits for them. It polls all, because what it waits for
 * with one peer may depend on its transfers with others. Thread-safe.
 */
public final class ProgressWorkerGroup {
  /** How long a caller polls without giving way; longer starves peers that share its core. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(3);

  /** A yield that takes this long gave the core to a thread that does not give it back. */
  private static final long LOST_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private static final long MAX_CROWDED_NANOS = TimeUnit.MILLISECONDS.toNanos(256);

  private final ProgressWorker[] workers;
  private final AtomicInteger sleepers = new AtomicInteger();

  /** Until when callers sleep rather than yield, and for how long that was last decided. */
  private volatile long crowdedUntil = System.nanoTime();

  private volatile long crowdedNanos;

  public ProgressWorkerGroup(int size) {
    workers = new ProgressWorker[size];
    Arrays.setAll(workers, index -> new ProgressWorker(this));
  }

  public ProgressWorker worker(int index) {
    return workers[index];
  }

  /**
   * Polls until a condition holds, and returns whether it does.
   *
   * @param pollNanos how long to go on while nothing happens
   * @param needsLink false if the condition is likely to come true without the link's being polled
   */
  public boolean spin(BooleanSupplier done, long timeoutNanos, long pollNanos, boolean needsLink) {
    long start = System.nanoTime();
    long now = start;
    long idleSince = start;
    while (now - idleSince < pollNanos && now - start < timeoutNanos && workers[0].canBePolled()) {
      boolean idle = now - idleSince > SPIN_NANOS;
      boolean worked = (needsLink || idle) && pollAll();
      if (done.getAsBoolean()) {
        return true;
      }
      now = System.nanoTime();
      if (worked) {
        idleSince = now;
      } else if (idle && !giveWay(now)) {
        break;
      }
    }
    return done.getAsBoolean();
  }

  /** Parks until a condition holds, while the progress threads poll. Its maker must unpark. */
  public void sleep(BooleanSupplier done, long timeoutNanos) {
    sleepers.incrementAndGet();
    for (ProgressWorker worker : workers) {
      worker.endStandby();
    }
    long start = System.nanoTime();
    for (long waited = 0;
        !done.getAsBoolean() && waited < timeoutNanos && !Thread.currentThread().isInterrupted();
        waited = System.nanoTime() - start) {
      LockSupport.parkNanos(timeoutNanos - waited);
    }
    sleepers.decrementAndGet();
  }

  boolean hasSleepers() {
    return sleepers.get() > 0;
  }

  private boolean pollAll() {
    boolean worked = false;
    for (ProgressWorker worker : workers) {
      worked |= worker.pollAsCaller();
    }
    return worked;
  }

  /**
   * Yields, unless the cores are crowded. A yield costs nothing beside threads that yield too, but
   * a whole time slice beside one that computes, whereas a sleeper is woken ahead of it.
   */
  private boolean giveWay(long now) {
    if (now - crowdedUntil < 0) {
      return false;
    }
    Thread.yield();
    long after = System.nanoTime();
    if (after - now > LOST_SLICE_NANOS) {
      boolean again = now - crowdedUntil < LOST_SLICE_NANOS;
      long span = again ? Math.min(MAX_CROWDED_NANOS, 4 * crowdedNanos + LOST_SLICE_NANOS) : 0;
      crowdedNanos = span;
      crowdedUntil = after + span;
    }
    return true;
  }
}
