package io.busbar.transport.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives the transport, and owns the lock that guards all its state.
 *
 * <p>A thread that waits for a transfer polls the link itself for a while. Meanwhile the progress
 * thread stands by, so that a message wakes nobody. When no caller has polled lately, the progress
 * thread takes over, and sleeps on the link whenever there is nothing to do.
 */
final class Progress {
  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** How long a caller polls without giving way; longer starves peers that share its core. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(3);

  private static final long STANDBY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /**
   * How long the progress thread yields to a link that is busy but does nothing, before it naps.
   */
  private static final long BUSY_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  private static final long MAX_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  private final ReentrantLock lock = new ReentrantLock();
  private final Link.@Nullable Poller poller;
  private final LongConsumer tick;
  private final Consumer<Throwable> onCrash;
  private final Thread thread = new Thread(this::run, "busbar-progress");
  private final AtomicInteger sleepingCallers = new AtomicInteger();

  private volatile boolean callerPolled;
  private volatile boolean stopped;
  private boolean asleepOnLink;

  /** Calls {@code tick}, with the lock held, ten times a second with the time that has passed. */
  Progress(Link.@Nullable Poller poller, LongConsumer tick, Consumer<Throwable> onCrash) {
    this.poller = poller;
    this.tick = tick;
    this.onCrash = onCrash;
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  @SuppressWarnings("LockNotBeforeTry") // The caller has the try.
  void lock() {
    lock.lock();
  }

  void unlock() {
    lock.unlock();
  }

  void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  /** Tells of work that needs polling, and that no event may announce. Needs the lock. */
  void nudge() {
    if (asleepOnLink && poller != null) {
      asleepOnLink = false;
      poller.wake();
    }
  }

  void await(Transfer transfer, long timeoutNanos, long pollNanos) {
    long start = System.nanoTime();
    long now = start;
    long idleSince = start;
    while (poller != null
        && now - idleSince < pollNanos
        && now - start < timeoutNanos
        && !stopped) {
      boolean worked = pollAsCaller(poller);
      if (transfer.isDone()) {
        return;
      }
      now = System.nanoTime();
      if (worked) {
        idleSince = now;
      } else if (now - idleSince > SPIN_NANOS) {
        Thread.yield();
      }
    }
    transfer.setWaiter(Thread.currentThread());
    sleepingCallers.incrementAndGet();
    LockSupport.unpark(poller == null ? null : thread);
    while (!transfer.isDone()
        && now - start < timeoutNanos
        && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(timeoutNanos - (now - start));
      now = System.nanoTime();
    }
    sleepingCallers.decrementAndGet();
    transfer.setWaiter(null);
  }

  /** Ends all polling. */
  void stop() {
    locked(
        () -> {
          stopped = true;
          nudge();
        });
    LockSupport.unpark(thread);
    try {
      thread.join(TimeUnit.SECONDS.toMillis(10));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean pollAsCaller(Link.Poller link) {
    if (!callerPolled) {
      callerPolled = true;
    }
    if (!lock.tryLock()) {
      return false;
    }
    try {
      nudge();
      return !stopped && link.poll() > 0;
    } finally {
      lock.unlock();
    }
  }

  private void run() {
    try {
      long lastTick = System.nanoTime();
      long idleSince = lastTick;
      while (!stopped) {
        long now = System.nanoTime();
        if (now - lastTick >= TICK_NANOS) {
          // A long gap is this process's own pause, which says nothing about its peers.
          long elapsed = Math.min(now - lastTick, 5 * TICK_NANOS);
          lastTick = now;
          locked(() -> tick.accept(elapsed));
        }
        if (poller == null) {
          LockSupport.parkNanos(TICK_NANOS);
        } else if (callerPolled && sleepingCallers.get() == 0) {
          callerPolled = false;
          LockSupport.parkNanos(STANDBY_NANOS);
        } else if (pollOrSleep(poller)) {
          idleSince = System.nanoTime();
        } else if (now - idleSince < BUSY_NANOS) {
          Thread.yield();
        } else {
          LockSupport.parkNanos(Math.min(MAX_NAP_NANOS, (now - idleSince) / 4));
        }
      }
    } catch (Throwable crash) {
      onCrash.accept(crash);
    }
  }

  /** Returns false if the link did nothing but may not sleep: it waits for room at a peer. */
  private boolean pollOrSleep(Link.Poller link) {
    lock.lock();
    try {
      asleepOnLink = false;
      if (stopped || link.poll() > 0) {
        return true;
      }
      if (!link.arm()) {
        return false;
      }
      asleepOnLink = true;
    } finally {
      lock.unlock();
    }
    link.sleep((int) TimeUnit.NANOSECONDS.toMillis(TICK_NANOS));
    return true;
  }
}
