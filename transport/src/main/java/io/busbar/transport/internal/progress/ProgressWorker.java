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
 * The lock that guards one shard of the transport, and the progress thread that polls the shard's
 * link.
 *
 * <p>A caller that waits for a transfer may poll the link itself for a while. Meanwhile the
 * progress thread stands by, so that an arriving message costs no thread wake-up. When no caller
 * has polled recently, the progress thread takes over, and sleeps on the link whenever it is idle.
 *
 * <p>No thread holds two workers' locks. Work that may take long, or that calls out of the
 * transport, is deferred by {@link #afterUnlock}.
 */
public final class ProgressWorker {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressWorker.class);

  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long STANDBY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /**
   * How many times the progress thread yields before it parks, while the link can neither make
   * progress nor sleep.
   */
  private static final int BUSY_YIELDS = 100;

  private static final long MIN_PARK_NANOS = TimeUnit.MICROSECONDS.toNanos(20);
  private static final long MAX_PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /**
   * The deferred actions that a thread is running. An action may defer another, so they run in a
   * loop rather than recursively.
   */
  private static final ThreadLocal<ArrayDeque<Runnable>> RUNNING_ACTIONS =
      ThreadLocal.withInitial(ArrayDeque::new);

  /** The progress thread's callbacks into its shard. */
  public interface Callbacks {
    /** Called about ten times a second, with the lock held. */
    void tick();

    /** Called if the progress thread dies of an exception. */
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

  public void start(String name, Link.@Nullable Poller link, Callbacks callbacks) {
    poller = link;
    Thread started = new Thread(() -> run(link, callbacks), name);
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

  /**
   * Releases the lock. The outermost release then runs the actions deferred by {@link
   * #afterUnlock}.
   */
  public void unlock() {
    if (deferred.isEmpty() || lock.getHoldCount() > 1) {
      lock.unlock();
      return;
    }
    ArrayDeque<Runnable> running = RUNNING_ACTIONS.get();
    boolean isNested = !running.isEmpty();
    while (!deferred.isEmpty()) {
      running.add(deferred.remove());
    }
    lock.unlock();
    for (; !isNested && !running.isEmpty(); running.remove()) {
      try {
        running.element().run();
      } catch (Throwable failure) {
        LOG.error("A deferred action of Busbar's transport failed.", failure);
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

  /**
   * Runs an action on this thread once it has released the lock. The action must not wait for a
   * transfer.
   */
  public void afterUnlock(Runnable action) {
    assert isHeld();
    deferred.add(action);
  }

  /**
   * Wakes the progress thread if it sleeps on the link. Call it after starting work that needs
   * polling, because such work may raise no event.
   */
  public void wakeIfAsleep() {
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
          wakeIfAsleep();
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
      wakeIfAsleep();
      return !stopped && requireNonNull(poller).poll() > 0;
    } finally {
      unlock();
    }
  }

  /** Makes the progress thread take over at once, because a caller has gone to sleep. */
  void endStandby() {
    if (standingBy) {
      LockSupport.unpark(thread);
    }
  }

  private void run(Link.@Nullable Poller link, Callbacks callbacks) {
    IdleStrategy whileBusy =
        new BackoffIdleStrategy(0, BUSY_YIELDS, MIN_PARK_NANOS, MAX_PARK_NANOS);
    Runnable tick =
        () -> {
          callbacks.tick();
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
      callbacks.onCrash(crash);
    }
  }

  /**
   * Parks briefly and returns true if callers have polled the link recently and none of them
   * sleeps.
   */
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

  /**
   * Polls the link, and sleeps on it if it is idle. Returns false if the link can neither make
   * progress nor sleep, as when it waits for room in a peer's queue.
   */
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
