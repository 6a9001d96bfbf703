package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One send, receive, one-sided operation or wait for a signal. It holds its own reference to the
 * buffer, so the caller may close its own at any time.
 *
 * <p>A transfer can fail before the link has let go of the buffer, since a stopped peer may resume
 * and write. The reference is given up only when the link has.
 */
public final class Transfer {
  /** Long enough for a GPU that two processes share to switch between them a few times. */
  static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** What a transfer does. */
  enum Role {
    SEND,
    /** The message of a put, or the request of a get. */
    PUT,
    GET,
    /** A put or get that needs nothing of the peer's CPU. */
    DIRECT,
    RECEIVE,
    /** A receive that may leave the bytes where the sender has them. */
    BORROW,
    /** The receive of what a peer answers to a PUT or a GET. */
    ANSWER,
    SIGNAL;

    boolean isOutgoing() {
      return compareTo(DIRECT) <= 0;
    }
  }

  final Mailbox owner;
  final Link.Completion completion = this::linkDone;
  private final BooleanSupplier isDone = this::isDone;

  // A transfer is reused, so begin() stands in for its constructor.
  @SuppressWarnings("NullAway.Init")
  Route route;

  @SuppressWarnings("NullAway.Init")
  PooledBuffer buffer;

  Role role = Role.SEND;
  long tag;

  /** The mailbox that a send goes to, or that an answer should go to. */
  long destination;

  /** The region, and the range of it, that a one-sided operation or a signal names. */
  long region;

  long regionOffset;
  long span;

  /** Whether a link has the buffer. */
  boolean onLink;

  /** The position in the route's list of outstanding transfers. */
  int slot;

  long labelFirst;
  long labelSecond;
  long length;
  String path = "";

  /** What a BORROW reads, until it is released. */
  Link.@Nullable Offer borrowed;

  private @Nullable IOException failure;
  private @Nullable Runnable listener;
  private volatile @Nullable Thread waiter;
  private volatile boolean done;
  private long address;

  Transfer(Mailbox owner) {
    this.owner = owner;
  }

  void begin(Route to, Role newRole, long newTag, PooledBuffer memory, long offset, long bytes) {
    buffer = memory.sliceInto(buffer, offset, bytes);
    address = buffer.address();
    route = to;
    role = newRole;
    tag = newTag;
    labelFirst = 0;
    labelSecond = 0;
    length = newRole.isOutgoing() ? bytes : -1;
    path = "";
    failure = null;
    listener = null;
    done = false;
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
    if (!done
        && timeoutNanos > 0
        && !owner.progress().spin(isDone, timeoutNanos, pollNanos, true)) {
      waiter = Thread.currentThread();
      owner.progress().sleep(isDone, timeoutNanos);
      waiter = null;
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
    return new Label(labelFirst, labelSecond);
  }

  public boolean hasLabel(Label label) {
    return labelFirst == label.first() && labelSecond == label.second();
  }

  /** Returns the path that a send took, as {@link Traffic} names it. Valid once it is done. */
  public String path() {
    return path;
  }

  /** Returns where a finished {@link Mailbox#borrow} has its bytes, until {@link #release}. */
  public long address() {
    return borrowed != null ? borrowed.address() : address;
  }

  /** Lets a GPU copy from {@link #address} by itself, if it can. */
  void pinFor(Gpu gpu) {
    if (borrowed != null) {
      borrowed.pinFor(gpu);
    }
  }

  /**
   * Ends the caller's use of this object, so that another transfer can have it. That is optional,
   * except after a {@link Mailbox#borrow}, whose sender waits for it.
   *
   * @return false if the sender has taken borrowed bytes back, so that what was read is worthless
   */
  public boolean release() {
    owner.progress().lock();
    try {
      Link.Offer lent = borrowed;
      borrowed = null;
      boolean intact = lent == null || lent.isIntact();
      if (lent != null) {
        lent.discard();
      }
      if (done && !onLink) {
        owner.reuse(this);
      } else if (role == Role.BORROW) {
        role = Role.RECEIVE; // Nobody is left to give back what it might borrow.
      }
      return intact;
    } finally {
      owner.progress().unlock();
    }
  }

  /** The link has let go of the buffer. */
  private void linkDone(@Nullable Throwable cause) {
    Throwable outcome = cause;
    if (cause == null && role.isOutgoing()) {
      route.count(this);
    } else if (cause == null && buffer.kind() == MemoryKind.DEVICE) {
      try {
        buffer.gpu().afterRemoteWrite();
      } catch (RuntimeException e) {
        outcome = e;
      }
    }
    buffer.close();
    finish(outcome == null ? null : route.failure(outcome));
    onLink = false;
    route.flush();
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
