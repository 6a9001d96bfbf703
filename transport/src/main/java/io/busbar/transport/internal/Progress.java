package io.busbar.transport.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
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

  /** A yield that takes this long gave the core to a thread that does not give it back. */
  private static final long LOST_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private static final long MAX_CROWDED_NANOS = TimeUnit.MILLISECONDS.toNanos(256);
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

  /** Until when callers sleep rather than yield, and for how long that was last decided. */
  private volatile long crowdedUntil = System.nanoTime();

  private volatile long crowdedNanos;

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

  /**
   * Polls until a condition holds, and returns whether it does.
   *
   * @param pollNanos how long to go on while nothing happens
   * @param needsLink false if the condition is likely to come true without the link's being polled
   */
  boolean spin(BooleanSupplier done, long timeoutNanos, long pollNanos, boolean needsLink) {
    if (poller == null) {
      return false;
    }
    long start = System.nanoTime();
    long now = start;
    long idleSince = start;
    while (now - idleSince < pollNanos && now - start < timeoutNanos && !stopped) {
      boolean idle = now - idleSince > SPIN_NANOS;
      boolean worked = (needsLink || idle) && pollAsCaller(poller);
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

  /** Parks until a condition holds, while the progress thread polls. Its maker must unpark. */
  void sleep(BooleanSupplier done, long timeoutNanos) {
    sleepingCallers.incrementAndGet();
    LockSupport.unpark(poller == null ? null : thread);
    long start = System.nanoTime();
    for (long waited = 0;
        !done.getAsBoolean() && waited < timeoutNanos && !Thread.currentThread().isInterrupted();
        waited = System.nanoTime() - start) {
      LockSupport.parkNanos(timeoutNanos - waited);
    }
    sleepingCallers.decrementAndGet();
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
