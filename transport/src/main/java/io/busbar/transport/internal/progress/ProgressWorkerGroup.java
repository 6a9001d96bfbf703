package io.busbar.transport.internal.progress;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * All of a transport's {@link ProgressWorker}s, and the two ways in which a caller waits: {@link
 * #spin} and {@link #sleep}. A spinning caller polls every worker, because its transfer with one
 * peer may depend on its transfers with others. Thread-safe.
 */
public final class ProgressWorkerGroup {
  /**
   * How long an idle caller polls before it starts to yield. Spinning for longer starves peers that
   * share its core.
   */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(3);

  /** A yield that takes this long has lost a whole time slice to a thread that computes. */
  private static final long LOST_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private static final long MAX_CONTENDED_NANOS = TimeUnit.MILLISECONDS.toNanos(256);

  private final ProgressWorker[] workers;
  private final AtomicInteger sleepers = new AtomicInteger();

  /** Until this time, callers sleep instead of yielding. */
  private volatile long contendedUntil = System.nanoTime();

  /** The length of the latest such period. It grows while yields keep losing time slices. */
  private volatile long contendedNanos;

  public ProgressWorkerGroup(int size) {
    workers = new ProgressWorker[size];
    Arrays.setAll(workers, index -> new ProgressWorker(this));
  }

  public ProgressWorker worker(int index) {
    return workers[index];
  }

  /**
   * Polls the workers until a condition holds, and returns whether it does. If not, the caller
   * should {@link #sleep}.
   *
   * <p>This is not an Agrona {@code IdleStrategy}, which counts iterations and ends by parking for
   * a fixed time. Here the phases are measured in time, yielding stops when the cores are
   * contended, and the last phase is a sleep that the completion ends.
   *
   * @param pollNanos how long to continue while nothing happens
   * @param needsLink false if the condition will probably come true without polling, as for a
   *     signal in shared memory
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
      } else if (idle && !tryYield(now)) {
        break;
      }
    }
    return done.getAsBoolean();
  }

  /**
   * Parks until a condition holds, while the progress threads poll. The thread that makes the
   * condition true must unpark this one.
   */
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
   * Yields and returns true, or returns false if the cores are contended. A yield is cheap next to
   * threads that also yield. Next to a thread that computes it costs a whole time slice, whereas
   * the scheduler runs a woken sleeper ahead of that thread.
   */
  private boolean tryYield(long now) {
    if (now - contendedUntil < 0) {
      return false;
    }
    Thread.yield();
    long after = System.nanoTime();
    if (after - now > LOST_SLICE_NANOS) {
      boolean again = now - contendedUntil < LOST_SLICE_NANOS;
      long span = again ? Math.min(MAX_CONTENDED_NANOS, 4 * contendedNanos + LOST_SLICE_NANOS) : 0;
      contendedNanos = span;
      contendedUntil = after + span;
    }
    return true;
  }
}
