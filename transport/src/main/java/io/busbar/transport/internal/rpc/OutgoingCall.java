package io.busbar.transport.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.RpcCall;
import io.busbar.transport.internal.RpcReply;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.PeerTransfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The client's side of one RPC, from its request until its reply has been taken. Guarded by the
 * shard's lock.
 */
final class OutgoingCall extends PeerTransfer implements RpcCall {
  /**
   * One shared instance, because readers cancel calls often, and a task's deep stack trace is slow
   * to record.
   */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final IOException CANCELLED = new IOException("The call was cancelled.");

  private enum State {
    /** It waits for a connection, which may be on any link. */
    UNSENT,
    /** The request has been sent. The reply arrives as pieces and leases, in any order. */
    SENT,
    /** The reply is complete, and this call owns it until it is taken. */
    ANSWERED,
    CLOSED
  }

  private final RpcClient client;
  private final long id;
  private final int service;
  private final byte[] request;
  private final IncomingReply reply;
  private final RpcCall.Listener onEnd;
  private volatile State state = State.UNSENT;
  private long arrivedBytes;

  /** The bytes that have been read by RDMA, and that the server has yet to CONFIRM. */
  private long unconfirmedBytes;

  OutgoingCall(
      RpcClient client,
      PeerSession session,
      long id,
      int service,
      byte[] request,
      IncomingReply reply,
      RpcCall.Listener onEnd) {
    this.client = client;
    this.id = id;
    this.service = service;
    this.request = request;
    this.reply = reply;
    this.onEnd = onEnd;
    begin(session);
  }

  /** Needs no lock: once a call is done, only its caller touches it. */
  @Override
  public RpcReply take() throws IOException {
    if (!await(0) || state != State.ANSWERED) {
      throw new IllegalStateException("The call has not ended, or its reply has been taken.");
    }
    state = State.CLOSED;
    return reply;
  }

  @Override
  public void close() {
    if (!isDone()) {
      session()
          .worker()
          .locked(
              () -> {
                if (!isDone()) {
                  abort(CANCELLED);
                }
              });
    }
    if (state == State.ANSWERED) {
      state = State.CLOSED;
      reply.close();
    }
  }

  @Override
  protected boolean needsThisConnection() {
    return state == State.SENT;
  }

  @Override
  protected void abort(IOException reason) {
    session().worker().afterUnlock(reply::close);
    finish(State.CLOSED, reason);
  }

  long id() {
    return id;
  }

  void send() {
    state = State.SENT;
    MessageHeader header = session().header(MessageHeader.Type.REQUEST, id);
    header.mailbox = service;
    header.labelFirst = reply.maxReplyBytes();
    session().sendControl(header, request);
  }

  void onPiece(MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    long bytes = header.length;
    PooledBuffer target;
    try {
      reply.expect(header, header.offset, bytes);
      target = reply.slice(header.offset, bytes);
    } catch (IOException | RuntimeException e) {
      if (offer != null) {
        offer.discard();
      }
      throw e;
    }
    Link.Completion arrived =
        failure -> {
          target.close();
          onArrival(bytes, failure);
        };
    if (offer == null) {
      target.copyFrom(0, requireNonNull(payload));
      arrived.onDone(null);
    } else {
      offer.pull(target, arrived);
      session().worker().wakeIfAsleep();
    }
  }

  void onLeased(MessageHeader header, LeasedReplyRanges lease) throws IOException {
    boolean readsInPlace = header.offset != 0 && lease.areAllMapped();
    PooledBuffer target;
    try {
      reply.expect(header, 0, lease.bytes());
      if (readsInPlace) {
        reply.keep(lease);
        onArrival(lease.bytes(), null);
        return;
      }
      target = reply.slice(0, header.span);
    } catch (IOException | RuntimeException e) {
      lease.giveBack(ReadOutcome.DONE);
      throw e;
    }
    lease.copyTo(
        target,
        failure -> {
          target.close();
          if (failure != null || lease.areAllMapped()) {
            lease.giveBack(ReadOutcome.DONE);
            onArrival(lease.bytes(), failure);
          } else {
            unconfirmedBytes = lease.bytes();
            lease.giveBack(ReadOutcome.DONE_UNCHECKED);
          }
        });
  }

  void onConfirm() {
    long bytes = unconfirmedBytes;
    unconfirmedBytes = 0;
    onArrival(bytes, null);
  }

  private void onArrival(long bytes, @Nullable Throwable failure) {
    if (state != State.SENT) {
      return;
    }
    arrivedBytes += bytes;
    if (failure != null) {
      abort(session().failure(failure));
    } else if (arrivedBytes == reply.length()) {
      finish(State.ANSWERED, null);
    }
  }

  private void finish(State last, @Nullable IOException outcome) {
    state = last;
    client.forget(this);
    end(outcome);
    MessageLabel label = outcome == null ? reply.label() : MessageLabel.NONE;
    int bytes = outcome == null ? reply.length() : 0;
    session().worker().afterUnlock(() -> onEnd.onEnd(label, bytes));
  }
}
