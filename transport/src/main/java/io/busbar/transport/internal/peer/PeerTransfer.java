package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.Transfer;
import io.busbar.transport.internal.progress.ProgressWorkerGroup;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The base class of all transfers. It holds the outcome that a thread can wait for, and keeps the
 * transfer among its peer's {@link OutstandingTransfers}, so that the peer is monitored meanwhile.
 * Each subclass has its own state machine, which it changes only with the shard's lock held.
 */
public abstract class PeerTransfer implements Transfer {
  private final BooleanSupplier isDone = this::isDone;

  @SuppressWarnings("NullAway.Init") // A transfer may be reused, so begin() sets it.
  private PeerSession session;

  private @Nullable IOException failure;
  private volatile @Nullable Thread waiter;
  private volatile boolean done;

  /** This transfer's index in {@link OutstandingTransfers}, which maintains it. */
  int slot;

  @Override
  public final boolean isDone() {
    return done;
  }

  @Override
  public final boolean hasFailed() {
    return done && failure != null;
  }

  @Override
  public final boolean await(long timeoutNanos, long pollNanos) throws IOException {
    if (!done && timeoutNanos > 0) {
      assert !session.worker().isHeld();
      ProgressWorkerGroup workers = session.worker().group();
      if (!workers.spin(isDone, timeoutNanos, pollNanos, true)) {
        waiter = Thread.currentThread();
        workers.sleep(isDone, timeoutNanos);
        waiter = null;
      }
    }
    if (!done) {
      return false;
    }
    if (failure != null) {
      throw new IOException(failure.getMessage(), failure);
    }
    return true;
  }

  protected final PeerSession session() {
    return session;
  }

  protected final void begin(PeerSession with) {
    assert with.worker().isHeld();
    session = with;
    failure = null;
    done = false;
    with.outstanding().add(this);
  }

  /** Completes the transfer for its caller, with a failure or null. */
  protected final void end(@Nullable IOException outcome) {
    assert session.worker().isHeld() && !done;
    session.outstanding().remove(this);
    failure = outcome;
    done = true;
    LockSupport.unpark(waiter);
  }

  /** Returns whether the transfer must fail if the current connection is replaced. */
  protected abstract boolean needsThisConnection();

  /** Fails the transfer, whatever state it is in. */
  protected abstract void abort(IOException reason);
}
