package io.busbar.transport.internal.peer;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of the connection to one peer: its link, its epoch and its sequence numbers. Guarded by
 * the shard's lock.
 *
 * <p>No data is sent before the peer has answered a HELLO. So if a link turns out not to work,
 * nothing is lost, and the next link is tried. Either side may connect or reconnect at any time.
 * The two converge because each follows the highest pair of epoch and link index that it has seen.
 */
public final class PeerSession {
  private static final Logger LOG = LoggerFactory.getLogger(PeerSession.class);

  /**
   * Starts just below the wrap-around, so that every connection exercises it early rather than once
   * in 4 billion messages.
   */
  private static final int FIRST_SEQUENCE = Integer.MAX_VALUE - 100;

  /** Notifies the parts of the protocol that keep state for a connection. */
  public interface Listener {
    void onConnected();

    /**
     * Called before any transfer fails for its caller, so that leases are revoked before their
     * memory is reused.
     */
    void onDisconnected(Throwable cause);
  }

  /**
   * What a later session with the same peer must know.
   *
   * @param brokenNanos when a connection that carried data last broke
   */
  public record History(int epoch, OptionalLong brokenNanos) {
    public static final History NONE = new History(0, OptionalLong.empty());
  }

  private final ProgressWorker worker;
  private final TransportOptions options;
  private final ControlMessages control;
  private final Peer peer;
  private final Listener listener;
  private final FailureDetector failureDetector;
  private final OutstandingTransfers outstanding = new OutstandingTransfers();
  private final MessageHeader outgoing = new MessageHeader();

  /** Ignores a control message's failure, because the link also reports it through its host. */
  private final Link.Completion onControlSent = failure -> this.controlsInFlight--;

  /** The links that both sides have, the fastest first. */
  private final List<Link> links = new ArrayList<>();

  private Link.@Nullable Connection connection;
  private @Nullable String fallbackReason;
  private boolean ready;
  private int epoch;
  private int linkIndex;
  private long connectionId;
  private int nextSequence = FIRST_SEQUENCE;
  private SequenceWindow window = new SequenceWindow(FIRST_SEQUENCE);
  private OptionalLong brokenNanos;
  private int controlsInFlight;

  public PeerSession(
      ProgressWorker worker,
      TransportOptions options,
      ControlMessages control,
      Peer peer,
      List<Link> ownLinks,
      History history,
      Listener listener) {
    this.worker = worker;
    this.options = options;
    this.control = control;
    this.peer = peer;
    this.listener = listener;
    epoch = history.epoch;
    brokenNanos = history.brokenNanos;
    failureDetector = new FailureDetector(options.timeout().toNanos(), options.clock().getAsLong());
    for (Link link : ownLinks) {
      String address = peer.addresses().get(link.name());
      String whyUnusable = address == null ? "it has no " + link.name() : link.whyUnusable(address);
      if (whyUnusable == null) {
        links.add(link);
      } else if (links.isEmpty()
          && (link.warnsIfUnusable() || address == null || ownLinks.size() == 1)) {
        fallbackReason = whyUnusable;
      }
    }
  }

  public Peer peer() {
    return peer;
  }

  public ProgressWorker worker() {
    return worker;
  }

  public boolean isReady() {
    return ready;
  }

  public boolean isConnected() {
    return connection != null;
  }

  /** Returns whether any transfer is outstanding. */
  public boolean isBusy() {
    return !outstanding.isEmpty();
  }

  public boolean isCurrent(MessageHeader header) {
    return ready && header.epoch == epoch;
  }

  /** Returns a local id of the current connection. It changes at every disconnect. */
  public long connectionId() {
    return connectionId;
  }

  /** Returns the connection, which must be ready. */
  public Link.Connection connection() {
    return requireNonNull(connection);
  }

  public int nextSequence() {
    return nextSequence;
  }

  public History history() {
    return new History(epoch, brokenNanos);
  }

  public boolean hasBrokenSince(long nanos) {
    return brokenNanos.isPresent() && brokenNanos.getAsLong() - nanos >= 0;
  }

  /** Returns whether the peer's process is known to have ended. */
  public boolean hasEnded() {
    return links.stream()
        .anyMatch(link -> link.hasEnded(requireNonNull(peer.addresses().get(link.name()))));
  }

  /** Connects and sends a HELLO, unless there is a connection already. */
  public void open() {
    if (connection == null && connect()) {
      sendControl(header(MessageHeader.Type.HELLO, 0), control.helloPayload(peer.id()));
    }
  }

  /** Returns a cleared header. The object is shared, so send it before asking for the next. */
  public MessageHeader header(MessageHeader.Type type, long tag) {
    return outgoing.reset(type, tag);
  }

  public void send(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    connection()
        .send(completeHeader(header, payload.kind(), payload.length()), payload, completion);
  }

  public void sendFile(
      MessageHeader header,
      FileChannel file,
      long position,
      int bytes,
      Link.Completion completion) {
    connection()
        .sendFile(completeHeader(header, MemoryKind.HOST, bytes), file, position, completion);
  }

  /** Sends a control message, if there is a connection. */
  public void sendControl(MessageHeader.Type type, long tag) {
    sendControl(header(type, tag));
  }

  public void sendControl(MessageHeader header) {
    if (connection != null) {
      sendControl(header, control.emptyPayload(), onControlSent);
    }
  }

  public void sendControl(MessageHeader header, byte[] bytes) {
    if (connection != null) {
      PooledBuffer payload = control.payloadOf(bytes);
      sendControl(
          header,
          payload,
          failure -> {
            payload.close();
            onControlSent.onDone(failure);
          });
    }
  }

  /**
   * Validates a received message's epoch and sequence, and follows the peer to a newer connection.
   *
   * @return whether the message belongs to the current connection
   */
  public boolean admit(Link link, MessageHeader header) throws IOException {
    assert worker.isHeld();
    failureDetector.reset();
    int index = links.indexOf(link);
    if (index < 0) {
      return false;
    }
    int order = header.epoch != epoch ? header.epoch - epoch : index - linkIndex;
    if (order < 0) {
      open(); // The peer has not noticed that its connection is dead.
      return false;
    }
    if (header.type == MessageHeader.Type.HELLO) {
      if (order > 0) {
        disconnect(new IOException("it reconnected"));
        epoch = header.epoch;
        linkIndex = index;
      }
      if (connection == null && !connect()) {
        return false;
      }
    } else if (order > 0 || connection == null) {
      return false;
    }
    window.accept(header.sequence);
    if (header.type == MessageHeader.Type.HELLO || header.type == MessageHeader.Type.PING) {
      sendControl(MessageHeader.Type.PONG, 0);
    }
    if (!ready && connection != null && header.epoch == epoch) {
      becomeReady(link);
    }
    return isCurrent(header);
  }

  /** Runs the failure detector, and does what it asks for. */
  public void tick(long nowNanos) {
    switch (failureDetector.tick(nowNanos, isBusy(), connection != null, ready)) {
      case NOTHING -> {}
      case CONNECT -> open();
      case PING -> sendControl(MessageHeader.Type.PING, 0);
      case TRY_NEXT_LINK -> fallBack("it did not answer over " + links.get(linkIndex).name());
      case GIVE_UP ->
          fail(
              new IOException(
                  "it has been silent for "
                      + options.timeout().toMillis()
                      + " ms (spark.busbar.timeout)"));
    }
  }

  public void onFailure(Link link, int failedEpoch, Throwable cause) {
    if (failedEpoch != epoch || links.indexOf(link) != linkIndex) {
      return;
    }
    boolean replaced =
        cause instanceof Link.UnusableException
            ? fallBack(String.valueOf(cause.getMessage()))
            : !ready && fallBack(link.name() + " could not connect (" + cause.getMessage() + ")");
    if (!replaced) {
      fail(cause);
    }
  }

  /** Moves to the next link, if there is one. */
  public boolean fallBack(String reason) {
    if (!options.mayFallBack() || linkIndex + 1 >= links.size()) {
      return false;
    }
    disconnect(new IOException(reason));
    fallbackReason = reason;
    epoch++;
    linkIndex++;
    open();
    return true;
  }

  /** Fails everything outstanding. The next transfer starts afresh, on the fastest link. */
  public void fail(Throwable cause) {
    if (isBusy()) {
      LOG.warn("Busbar lost {}: {}", peer, cause.getMessage());
    }
    disconnect(cause);
    epoch++;
    linkIndex = 0;
    failureDetector.reset();
    outstanding.abort(transfer -> true, failure(cause));
  }

  /** Returns the error of a transfer that fails for this cause. */
  public IOException failure(Throwable cause) {
    String why = cause.getMessage() != null ? cause.getMessage() : cause.toString();
    return new IOException("A transfer with " + peer + " failed: " + why, cause);
  }

  OutstandingTransfers outstanding() {
    return outstanding;
  }

  private void becomeReady(Link link) {
    ready = true;
    if (fallbackReason != null) {
      options
          .fallbacks()
          .onFallback(
              LOG, "Busbar reaches " + peer + " over " + link.name() + ": " + fallbackReason + ".");
      fallbackReason = null;
    }
    listener.onConnected();
  }

  private boolean connect() {
    if (links.isEmpty()) {
      fail(new IOException("no link reaches it: " + fallbackReason));
      return false;
    }
    Link link = links.get(linkIndex);
    try {
      connection = link.connect(peer, epoch);
      return true;
    } catch (IOException | RuntimeException e) {
      onFailure(link, epoch, e);
      return false;
    }
  }

  private void disconnect(Throwable cause) {
    Link.Connection old = connection;
    if (ready) {
      brokenNanos = OptionalLong.of(options.clock().getAsLong());
    }
    connection = null;
    ready = false;
    nextSequence = FIRST_SEQUENCE;
    window = new SequenceWindow(FIRST_SEQUENCE);
    failureDetector.onDisconnected();
    listener.onDisconnected(cause);
    outstanding.abort(PeerTransfer::needsThisConnection, failure(cause));
    connectionId++;
    if (old != null) {
      old.close();
      worker.wakeIfAsleep();
    }
  }

  private void sendControl(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    controlsInFlight++;
    send(header, payload, completion);
    if (controlsInFlight > 0) {
      worker.wakeIfAsleep();
    }
  }

  private MessageHeader completeHeader(MessageHeader header, MemoryKind kind, long bytes) {
    assert worker.isHeld();
    header.kind = kind;
    header.length = bytes;
    header.sequence = nextSequence++;
    header.sender = control.selfId();
    header.epoch = epoch;
    return header;
  }
}
