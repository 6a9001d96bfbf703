package io.busbar.ml.internal.stage;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * The lock that a fit holds on the driver while its stage runs. A stage asks for every slot, so
 * concurrent fits must take turns.
 */
final class FitLock {
  private static final Semaphore LOCK = new Semaphore(1, true);

  /** The uids of the estimators that wait for the lock. */
  private static final Queue<String> WAITING = new ConcurrentLinkedQueue<>();

  private FitLock() {}

  /** Returns whether the lock was acquired within the timeout. */
  static boolean acquire(String estimator, Duration timeout) throws InterruptedException {
    WAITING.add(estimator);
    try {
      return LOCK.tryAcquire(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } finally {
      WAITING.remove(estimator);
    }
  }

  static void release() {
    LOCK.release();
  }

  /**
   * Returns whether a fit of a different estimator waits. The fits of one hyperparameter search
   * share a uid and do not count, since the search ends only when all of them have.
   */
  static boolean isAwaitedByAnother(String estimator) {
    return WAITING.stream().anyMatch(other -> !other.equals(estimator));
  }
}
