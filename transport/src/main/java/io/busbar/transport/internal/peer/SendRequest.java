package io.busbar.transport.internal.peer;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.OutgoingMessage;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A send or a put. Objects are reused, so that small messages create no garbage. */
@SuppressWarnings("NullAway.Init") // Objects are reused, so begin() initializes them.
public final class SendRequest extends PeerTransfer implements OutgoingMessage {
  private enum State {
    NEW,
    QUEUED,
    /** The link, or an alternate path, has the buffer. */
    STARTED,
    /** It has failed for its caller, but the link or the alternate path still has the buffer. */
    ABANDONED,
    ENDED
  }

  private final MessageMatcher owner;
  private final MessageHeader header = new MessageHeader();
  private final Link.Completion completion = failure -> complete(path(), failure);
  private SendQueue queue;
  private PooledBuffer buffer;
  private State state;
  private long length;
  private String path;

  SendRequest(MessageMatcher owner) {
    this.owner = owner;
  }

  /** Returns the message's header, for the caller to fill in before it queues the send. */
  public MessageHeader header() {
    return header;
  }

  public PooledBuffer buffer() {
    return buffer;
  }

  public long length() {
    return length;
  }

  @Override
  public String path() {
    return path;
  }

  /** Gives a started send to the link. */
  public void transmit(boolean rendezvous) {
    header.rendezvous = rendezvous;
    path = session().connection().path(buffer.kind());
    session().send(header, buffer, completion);
    if (state == State.STARTED) {
      session().worker().wakeIfAsleep();
    }
  }

  /**
   * Returns a copy of the header with another type, such as LEASE. It is the session's shared
   * header, so send it at once.
   */
  public MessageHeader announceAs(MessageHeader.Type type) {
    MessageHeader announcement = session().header(type, 0).set(header);
    announcement.type = type;
    announcement.span = length;
    return announcement;
  }

  /**
   * Completes the send. Called when the link or an alternate path has released the buffer, or when
   * a put has been written through shared memory.
   *
   * @param pathTaken empty if no bytes have moved
   */
  public void complete(String pathTaken, @Nullable Throwable failure) {
    path = pathTaken;
    if (failure == null && !path.isEmpty()) {
      owner.count(path, length);
    }
    buffer.close();
    State before = state;
    state = State.ENDED;
    if (before != State.ABANDONED) {
      end(failure == null ? null : session().failure(failure));
    }
    if (before == State.STARTED) {
      queue.onSendEnded();
    }
  }

  @Override
  public boolean release() {
    ProgressWorker worker = session().worker();
    worker.lock();
    try {
      if (state == State.ENDED) {
        owner.reuse(this);
      }
      return true;
    } finally {
      worker.unlock();
    }
  }

  @Override
  protected boolean needsThisConnection() {
    return state == State.STARTED;
  }

  @Override
  protected void abort(IOException reason) {
    State before = state;
    state = before == State.STARTED ? State.ABANDONED : State.ENDED;
    if (before != State.STARTED) {
      buffer.close();
    }
    end(reason);
    if (before == State.STARTED) {
      queue.onSendEnded();
    } else if (before == State.QUEUED) {
      queue.clear();
    }
  }

  void begin(
      SendQueue to,
      MessageHeader.Type type,
      long tag,
      PooledBuffer memory,
      long offset,
      long bytes) {
    buffer = memory.sliceInto(buffer, offset, bytes);
    header.reset(type, tag);
    queue = to;
    state = State.NEW;
    length = bytes;
    path = "";
    begin(to.session());
  }

  boolean isUrgent() {
    return owner.isUrgent();
  }

  void enqueue() {
    state = State.QUEUED;
  }

  void start() {
    state = State.STARTED;
    owner.noteSendOver(session());
  }
}
