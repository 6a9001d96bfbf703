package io.busbar.transport.internal.progress;

import static java.util.Objects.requireNonNull;

import io.busbar.transport.internal.link.Link;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The lock that guards one shard of the transport, and the thread that drives it.
 *
 * <p>A thread that waits for a transfer may poll the link itself for a while. Meanwhile the
 * progress thread stands by, so that a message wakes nobody. When no caller has polled lately, the
 * progress thread takes over, and sleeps on the link whenever there is nothing to do.
 *
 * <p>No thread holds two workers' locks. Whatever may take long, or calls out of the transport, is
 * left to {@link #afterUnlock}.
 */
public final class ProgressWorker {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressWorker.class);

  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long STANDBY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /**
   * How often the progress thread yields to a link that is busy but does nothing, before it naps.
   */
  private static final int BUSY_YIELDS = 100;

  private static final long MIN_NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(20);
  private static final long MAX_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** The actions that a thread has taken on. One may cause the next, so they run in a loop. */
  private static final ThreadLocal<ArrayDeque<Runnable>> TAKEN_ON =
      ThreadLocal.withInitial(ArrayDeque::new);

  /** What a worker drives. */
  public interface Duty {
    /** Runs some ten times a second, with the lock held. */
    void tick();

    /** Hears that the progress thread has died. */
    void onCrash(Throwable cause);
  }

  private final ProgressWorkerGroup group;
  private final ReentrantLock lock = new ReentrantLock();
  private final ArrayDeque<Runnable> deferred = new ArrayDeque<>();

  private volatile Link.@Nullable Poller poller;
  private volatile @Nullable Thread thread;
  private volatile boolean callerPolled;
  private volatile boolean standingBy;
  private volatile boolean stopped;
  private boolean asleepOnLink;

  ProgressWorker(ProgressWorkerGroup group) {
    this.group = group;
  }

  public void start(String name, Link.@Nullable Poller link, Duty duty) {
    poller = link;
    Thread started = new Thread(() -> run(link, duty), name);
    started.setDaemon(true);
    thread = started;
    started.start();
  }

  /** Returns all the transport's workers, which a waiting thread drives together. */
  public ProgressWorkerGroup group() {
    return group;
  }

  @SuppressWarnings("LockNotBeforeTry") // The caller has the try.
  public void lock() {
    lock.lock();
  }

  /** Lets go of the lock, and then runs what has been left for that moment. */
  public void unlock() {
    if (deferred.isEmpty() || lock.getHoldCount() > 1) {
      lock.unlock();
      return;
    }
    ArrayDeque<Runnable> mine = TAKEN_ON.get();
    boolean isInAction = !mine.isEmpty();
    while (!deferred.isEmpty()) {
      mine.add(deferred.remove());
    }
    lock.unlock();
    for (; !isInAction && !mine.isEmpty(); mine.remove()) {
      try {
        mine.element().run();
      } catch (Throwable failure) {
        LOG.error("Busbar's transport could not finish a piece of work.", failure);
      }
    }
  }

  public void locked(Runnable action) {
    lock();
    try {
      action.run();
    } finally {
      unlock();
    }
  }

  /** For assertions. */
  public boolean isHeld() {
    return lock.isHeldByCurrentThread();
  }

  /** Has this thread run an action, which must not wait for a transfer, once it has unlocked. */
  public void afterUnlock(Runnable action) {
    assert isHeld();
    deferred.add(action);
  }

  /** Tells of work that needs polling, and that no event may announce. */
  public void nudge() {
    assert isHeld();
    if (asleepOnLink) {
      asleepOnLink = false;
      requireNonNull(poller).wake();
    }
  }

  /** Ends all polling. */
  public void stop() {
    locked(
        () -> {
          stopped = true;
          nudge();
        });
    Thread running = thread;
    if (running != null) {
      LockSupport.unpark(running);
      try {
        running.join(TimeUnit.SECONDS.toMillis(10));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  boolean canBePolled() {
    return poller != null && !stopped;
  }

  /** Polls once, unless another thread has the lock, and returns whether anything happened. */
  boolean pollAsCaller() {
    if (!callerPolled) {
      callerPolled = true;
    }
    if (!lock.tryLock()) {
      return false;
    }
    try {
      nudge();
      return !stopped && requireNonNull(poller).poll() > 0;
    } finally {
      unlock();
    }
  }

  /** A caller has gone to sleep, so the progress thread must take over. */
  void endStandby() {
    if (standingBy) {
      LockSupport.unpark(thread);
    }
  }

  private void run(Link.@Nullable Poller link, Duty duty) {
    IdleStrategy whileBusy = new BackoffIdleStrategy(0, BUSY_YIELDS, MIN_NAP_NANOS, MAX_NAP_NANOS);
    Runnable tick =
        () -> {
          duty.tick();
          if (link != null) {
            link.tick();
          }
        };
    try {
      for (long lastTick = System.nanoTime(); !stopped; ) {
        if (System.nanoTime() - lastTick >= TICK_NANOS) {
          lastTick = System.nanoTime();
          locked(tick);
        }
        if (link == null) {
          LockSupport.parkNanos(TICK_NANOS);
        } else if (!standBy()) {
          whileBusy.idle(pollOrSleep(link) ? 1 : 0);
        }
      }
    } catch (Throwable crash) {
      duty.onCrash(crash);
    }
  }

  /** Leaves the link to callers for a while, if they poll it and none sleeps. */
  private boolean standBy() {
    if (!callerPolled) {
      return false;
    }
    callerPolled = false;
    standingBy = true;
    boolean unneeded = !group.hasSleepers();
    if (unneeded) {
      LockSupport.parkNanos(STANDBY_NANOS);
    }
    standingBy = false;
    return unneeded;
  }

  /** Returns false if the link did nothing but may not sleep: it waits for room at a peer. */
  private boolean pollOrSleep(Link.Poller link) {
    lock();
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
      unlock();
    }
    link.sleep((int) TimeUnit.NANOSECONDS.toMillis(TICK_NANOS));
    return true;
  }
}
