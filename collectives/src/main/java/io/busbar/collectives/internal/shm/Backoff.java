package io.busbar.collectives.internal.shm;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The idle strategy of a thread that polls shared memory: it spins, then yields, and then sleeps.
 * No writer wakes it, which saves each write a fence, so each sleep is a small fraction of the time
 * waited so far. It learns to skip the spinning where ranks share a core.
 */
public final class Backoff {
  private static final int SPINS = 64;

  /** Where ranks share cores, spinning only keeps the awaited one waiting. */
  private static final int MAX_WAITS_WITHOUT_SPINNING = 255;

  private static final long YIELD_NANOS = TimeUnit.MILLISECONDS.toNanos(4);
  private static final long MAX_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final int NAPS_PER_WAIT = 16;

  private enum Stage {
    NOT_WAITING,
    SPINNING,
    YIELDING
  }

  private Stage stage = Stage.NOT_WAITING;
  private int spins;
  private long startNanos;

  /** It doubles each time that spinning is in vain. */
  private int penalty;

  private int waitsWithoutSpinning;

  /** Ends a wait. */
  public void reset() {
    penalty = stage == Stage.SPINNING ? 0 : penalty;
    stage = Stage.NOT_WAITING;
  }

  /** Lets a moment pass, and returns how long the wait has taken, or 0 while it spins. */
  @SuppressWarnings("ThreadPriorityCheck")
  public long pause() {
    if (stage == Stage.NOT_WAITING && waitsWithoutSpinning == 0) {
      stage = Stage.SPINNING;
      spins = 0;
    }
    if (stage == Stage.SPINNING && spins++ < SPINS) {
      Thread.onSpinWait();
      return 0;
    }
    long now = System.nanoTime();
    if (stage == Stage.SPINNING) {
      waitsWithoutSpinning = penalty;
      penalty = Math.min(MAX_WAITS_WITHOUT_SPINNING, 2 * penalty + 1);
    } else if (stage == Stage.NOT_WAITING) {
      waitsWithoutSpinning--;
    }
    startNanos = stage == Stage.YIELDING ? startNanos : now;
    stage = Stage.YIELDING;
    long waited = now - startNanos;
    if (waited < YIELD_NANOS) {
      Thread.yield();
    } else {
      LockSupport.parkNanos(Math.min(MAX_NAP_NANOS, waited / NAPS_PER_WAIT));
    }
    return waited;
  }
}
