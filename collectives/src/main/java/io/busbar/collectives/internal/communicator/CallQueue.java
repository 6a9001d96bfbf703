package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.operations.NumericCollectives;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls one at a time, in order: a blocking call on its caller's thread where it can, and the
 * others on a thread of the communicator's. Thread-safe.
 */
final class CallQueue {
  private static final int MAX_QUEUED = 1 << 14;

  final NumericCollectives numeric;
  private final Executor threads;
  private final ArrayDeque<Runnable> queue = new ArrayDeque<>();

  /** Whether a thread is running a call, or is about to. */
  private boolean busy;

  private @Nullable Thread owner;
  private boolean callerWaits;
  private boolean closed;
  private int waiters;
  private int accepted;
  private @Nullable CollectiveCall lastAccepted;

  /** The last call that has started. */
  volatile @Nullable CollectiveCall lastCall;

  CallQueue(NumericCollectives numeric, Executor threads) {
    this.numeric = numeric;
    this.threads = threads;
  }

  /**
   * Waits for the queued calls, and then reserves the queue for this thread until {@link #exit}.
   */
  synchronized void enter(CollectiveCall call) {
    if (callerWaits || owner == Thread.currentThread()) {
      throw new IllegalStateException(
          "Two threads use one communicator at once, or a merge function does, so the ranks' calls"
              + " may come in different orders. Make all calls from one thread.");
    }
    accept(call);
    callerWaits = true;
    awaitIdle();
    busy = true;
    owner = Thread.currentThread();
  }

  synchronized void exit() {
    callerWaits = false;
    owner = null;
    if (queue.isEmpty()) {
      becomeIdle();
    } else {
      threads.execute(this::drain);
    }
  }

  synchronized void submit(CollectiveCall call, Runnable work) {
    if (queue.size() == MAX_QUEUED) {
      throw new IllegalStateException(
          MAX_QUEUED + " asynchronous calls have not ended. Wait for some of them first.");
    }
    accept(call);
    queue.add(work);
    if (!busy) {
      busy = true;
      threads.execute(this::drain);
    }
  }

  synchronized boolean isBusy() {
    return busy;
  }

  /** Returns the call that will be the last, if no more come. */
  synchronized @Nullable CollectiveCall finalCall() {
    return lastAccepted == null ? null : lastAccepted.numbered(accepted);
  }

  /** Each call has its own deadline, and ends when its task is cancelled, so this wait ends too. */
  synchronized void awaitIdle() {
    boolean interrupted = false;
    while (busy && owner != Thread.currentThread()) {
      waiters++;
      try {
        wait();
      } catch (InterruptedException e) {
        interrupted = true;
        if (owner != null) {
          owner.interrupt();
        }
      } finally {
        waiters--;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Frees the collectives' memory as soon as no call is running. No call may start afterwards. */
  synchronized void close() {
    closed = true;
    if (!busy) {
      becomeIdle();
    }
  }

  private void accept(CollectiveCall call) {
    accepted++;
    lastAccepted = call;
  }

  private void drain() {
    for (Runnable call = next(); call != null; call = next()) {
      call.run();
    }
  }

  private synchronized @Nullable Runnable next() {
    Runnable call = queue.poll();
    owner = call == null ? null : Thread.currentThread();
    if (call == null) {
      becomeIdle();
    }
    return call;
  }

  private void becomeIdle() {
    busy = false;
    if (waiters > 0) {
      notifyAll();
    }
    if (closed) {
      numeric.close();
    }
  }
}
