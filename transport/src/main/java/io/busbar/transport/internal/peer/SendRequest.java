package io.busbar.transport.internal.peer;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.OutgoingMessage;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A message or a put on its way out. It is reused, so that small messages make no garbage. */
@SuppressWarnings("NullAway.Init") // begin() stands in for its constructor.
public final class SendRequest extends PeerTransfer implements OutgoingMessage {
  private enum State {
    NEW,
    QUEUED,
    /** The link, or a detour, has the buffer. */
    STARTED,
    /** It has failed for its caller, but the buffer has not come back. */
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

  /** Returns what the message will start with, for its maker to fill in. */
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
      session().worker().nudge();
    }
  }

  /** Returns a header that announces this message as another type, to be sent at once. */
  public MessageHeader announceAs(MessageHeader.Type type) {
    MessageHeader announcement = session().header(type, 0).set(header);
    announcement.type = type;
    announcement.span = length;
    return announcement;
  }

  /**
   * A detour has let go of the buffer; or the bytes of a new send have been written directly.
   *
   * @param pathTaken empty if nothing has moved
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
      queue.onLanded();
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
      queue.onLanded();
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
