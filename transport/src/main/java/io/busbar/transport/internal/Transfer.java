package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One send or receive. It holds its own reference to the buffer, so the caller may close its own at
 * any time.
 *
 * <p>A transfer can fail before the link has let go of the buffer, since a stopped peer may resume
 * and write. The reference is given up only when the link has.
 */
public final class Transfer {
  /** Long enough for a GPU that two processes share to switch between them a few times. */
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  final Mailbox owner;
  final Route route;
  final boolean outgoing;
  final long tag;
  final PooledBuffer buffer;

  /** The mailbox that a send goes to. */
  long destination;

  /** Whether a link has the buffer. */
  boolean onLink;

  /** The position in the route's list of outstanding transfers. */
  int slot;

  Label label = Label.NONE;
  long length = -1;
  String path = "";

  private @Nullable IOException failure;
  private @Nullable Runnable listener;
  private volatile @Nullable Thread waiter;
  private volatile boolean done;

  Transfer(Mailbox owner, Route route, boolean outgoing, long tag, PooledBuffer buffer) {
    this.owner = owner;
    this.route = route;
    this.outgoing = outgoing;
    this.tag = tag;
    this.buffer = buffer.retain();
  }

  public boolean isDone() {
    return done;
  }

  /**
   * Waits, and meanwhile drives the transport on this thread, which saves two wake-ups a message.
   * One thread may wait at a time.
   *
   * @return false if the transfer is still under way after the timeout, or on an interrupt
   * @throws IOException if it failed
   */
  public boolean await(long timeoutNanos) throws IOException {
    return await(timeoutNanos, POLL_NANOS);
  }

  /** As {@link #await(long)}, but sleeps once the transport has been idle for {@code pollNanos}. */
  public boolean await(long timeoutNanos, long pollNanos) throws IOException {
    if (!done && timeoutNanos > 0) {
      owner.progress().await(this, timeoutNanos, pollNanos);
    }
    if (!done) {
      return false;
    }
    if (failure != null) {
      throw new IOException(failure.getMessage(), failure);
    }
    return true;
  }

  /** Runs one listener when the transfer ends. It must neither block nor call the transport. */
  public void whenDone(Runnable action) {
    owner
        .progress()
        .locked(
            () -> {
              if (done) {
                action.run();
              } else {
                listener = action;
              }
            });
  }

  /** Returns the message's length, or -1 if none has come. Valid once the transfer is done. */
  public long length() {
    return length;
  }

  /** Returns the message's label, also where the message did not fit. */
  public Label label() {
    return label;
  }

  /** Returns the path that a send took, as {@link Traffic} names it. Valid once it is done. */
  public String path() {
    return path;
  }

  void setWaiter(@Nullable Thread thread) {
    waiter = thread;
  }

  /** The link has let go of the buffer. */
  void linkDone(@Nullable Throwable cause) {
    Throwable outcome = cause;
    if (cause == null && !outgoing && buffer.kind() == MemoryKind.DEVICE) {
      try {
        buffer.gpu().afterRemoteWrite();
      } catch (RuntimeException e) {
        outcome = e;
      }
    }
    buffer.close();
    finish(outcome == null ? null : route.failure(outcome));
  }

  /** Ends the transfer for its caller. The first outcome stands. */
  void finish(@Nullable IOException outcome) {
    if (done) {
      return;
    }
    route.forget(this);
    if (!onLink) {
      buffer.close();
    }
    failure = outcome;
    done = true;
    LockSupport.unpark(waiter);
    if (listener != null) {
      listener.run();
    }
  }
}
