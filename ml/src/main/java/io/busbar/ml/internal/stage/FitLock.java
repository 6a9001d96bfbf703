package io.busbar.ml.internal.stage;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** A fit's stage wants every slot, so concurrent fits take turns. */
final class FitLock {
  private static final Semaphore LOCK = new Semaphore(1, true);

  /** The uids of the estimators that wait. */
  private static final Queue<String> WAITING = new ConcurrentLinkedQueue<>();

  private FitLock() {}

  /** Returns whether the turn has come in time. */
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

  /** The fits of one tuning do not count, since it needs all of them. */
  static boolean isAwaitedByAnother(String estimator) {
    return WAITING.stream().anyMatch(other -> !other.equals(estimator));
  }
}
