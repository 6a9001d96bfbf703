package io.busbar.transport.internal.peer;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A posted receive. Objects are reused, so that small messages create no garbage. */
@SuppressWarnings("NullAway.Init") // Objects are reused, so begin() initializes them.
final class ReceiveRequest extends PeerTransfer implements IncomingMessage {
  private enum State {
    /** It waits in its matcher for a message. */
    POSTED,
    /** The link is filling the buffer. */
    PULLING,
    /** It has failed for its caller, but the link still has the buffer. */
    ABANDONED,
    ENDED
  }

  private final MessageMatcher owner;
  private final Link.Completion completion = this::onPulled;
  private PooledBuffer buffer;
  private State state;
  private boolean mayBorrow;
  private long tag;
  private long address;
  private long length;
  private long labelFirst;
  private long labelSecond;

  /** The payload that the caller reads in the sender's memory, until it calls {@link #release}. */
  private Link.@Nullable Offer borrowed;

  ReceiveRequest(MessageMatcher owner) {
    this.owner = owner;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public MessageLabel label() {
    return new MessageLabel(labelFirst, labelSecond);
  }

  @Override
  public boolean hasLabel(MessageLabel label) {
    return labelFirst == label.first() && labelSecond == label.second();
  }

  @Override
  public long address() {
    return borrowed != null ? borrowed.address() : address;
  }

  @Override
  public void pinFor(Gpu gpu) {
    if (borrowed != null) {
      borrowed.pinFor(gpu);
    }
  }

  @Override
  public boolean release() {
    ProgressWorker worker = session().worker();
    worker.lock();
    try {
      Link.Offer leased = borrowed;
      borrowed = null;
      // A message that is matched later must be copied, since no caller would release it.
      mayBorrow = false;
      boolean intact = leased == null || leased.isIntact();
      if (leased != null) {
        leased.discard();
      }
      if (state == State.ENDED) {
        owner.reuse(this);
      }
      return intact;
    } finally {
      worker.unlock();
    }
  }

  /**
   * If this mailbox has sent over the connection, that message or the answer to it may be lost with
   * it.
   */
  @Override
  protected boolean needsThisConnection() {
    return state == State.PULLING || owner.hasSentOver(session());
  }

  @Override
  protected void abort(IOException reason) {
    if (state == State.PULLING) {
      state = State.ABANDONED;
      end(reason);
    } else {
      owner.withdraw(this);
      finish(reason);
    }
  }

  void begin(
      PeerSession from,
      long newTag,
      PooledBuffer memory,
      long offset,
      long bytes,
      boolean borrows) {
    buffer = memory.sliceInto(buffer, offset, bytes);
    address = buffer.address();
    state = State.POSTED;
    mayBorrow = borrows;
    tag = newTag;
    length = -1;
    labelFirst = 0;
    labelSecond = 0;
    begin(from);
  }

  boolean wants(MessageHeader message) {
    return tag == message.tag && session().peer().id() == message.sender;
  }

  /**
   * Accepts the matching message, which has either an eager payload or an offer. The matcher has
   * already removed this receive.
   */
  void match(
      CreditFlowControl from,
      MessageHeader header,
      @Nullable ByteBuffer payload,
      Link.@Nullable Offer offer) {
    labelFirst = header.labelFirst;
    labelSecond = header.labelSecond;
    length = header.messageBytes();
    if (length > buffer.length()) {
      finish(
          new IOException(
              String.format(
                  Locale.ROOT,
                  "%s sent %,d bytes, but the receive has room for %,d.",
                  session().peer(),
                  length,
                  buffer.length())));
      from.drop(header, offer);
    } else if (offer == null) {
      finish(copy(requireNonNull(payload)));
      from.onConsumed(header);
    } else if (!from.session().isCurrent(header)) {
      offer.discard();
      finish(
          session()
              .failure(new IOException("the connection broke before the message was received")));
    } else if (mayBorrow && offer.address() != 0) {
      borrowed = offer;
      finish(null);
    } else {
      state = State.PULLING;
      offer.pull(buffer, completion);
      if (state == State.PULLING && offer.address() == 0) {
        session().worker().wakeIfAsleep();
      }
    }
  }

  private @Nullable IOException copy(ByteBuffer payload) {
    try {
      buffer.copyFrom(0, payload);
      return null;
    } catch (RuntimeException e) {
      return session().failure(e);
    }
  }

  private void onPulled(@Nullable Throwable cause) {
    if (state == State.ABANDONED) {
      state = State.ENDED;
      buffer.close();
      return;
    }
    Throwable outcome = cause;
    if (cause == null && buffer.kind() == MemoryKind.DEVICE) {
      try {
        Gpu.of(buffer).afterRemoteWrite();
      } catch (RuntimeException e) {
        outcome = e;
      }
    }
    finish(outcome == null ? null : session().failure(outcome));
  }

  private void finish(@Nullable IOException outcome) {
    state = State.ENDED;
    buffer.close();
    end(outcome);
  }
}
