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
 * The connection to one peer: which link it uses, and whether it works. Guarded by the shard's
 * lock.
 *
 * <p>No data is sent before the peer has answered a HELLO, so a link that turns out not to work
 * loses nothing, and the next one is tried. Both sides may connect or reconnect at any time. They
 * converge because each follows the highest (epoch, link) that it has seen.
 */
public final class PeerSession {
  private static final Logger LOG = LoggerFactory.getLogger(PeerSession.class);

  /** Just below the wrap, so that every connection crosses it early, not once in 4 billion. */
  private static final int FIRST_SEQUENCE = Integer.MAX_VALUE - 100;

  /** The parts of the protocol that keep state for a connection. */
  public interface Listener {
    void onConnected();

    /** Comes before any transfer's caller hears of it, so that leases can be taken back first. */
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
  private final FailureDetector liveness;
  private final OutstandingTransfers outstanding = new OutstandingTransfers();
  private final MessageHeader outgoing = new MessageHeader();

  /** A link reports its failure through the host, so a control message's needs no handling. */
  private final Link.Completion onControlSent = failure -> this.controlsOnLink--;

  /** The links that both sides have, the fastest first. */
  private final List<Link> links = new ArrayList<>();

  private Link.@Nullable Connection connection;
  private @Nullable String whyNotFaster;
  private boolean ready;
  private int epoch;
  private int linkIndex;
  private long generation;
  private int nextSequence = FIRST_SEQUENCE;
  private SequenceWindow window = new SequenceWindow(FIRST_SEQUENCE);
  private OptionalLong brokenNanos;
  private int controlsOnLink;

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
    liveness = new FailureDetector(options.timeout().toNanos(), options.clock().getAsLong());
    for (Link link : ownLinks) {
      String address = peer.addresses().get(link.name());
      String objection = address == null ? "it has no " + link.name() : link.objection(address);
      if (objection == null) {
        links.add(link);
      } else if (links.isEmpty()
          && (link.warnsOfObjections() || address == null || ownLinks.size() == 1)) {
        whyNotFaster = objection;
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

  /** Returns a number that changes whenever the connection is given up. */
  public long generation() {
    return generation;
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

  /** Connects and greets the peer, unless that has been done. */
  public void open() {
    if (connection == null && connect()) {
      tell(header(MessageHeader.Type.HELLO, 0), control.greeting(peer.id()));
    }
  }

  /** Returns a blank header, to be filled in and sent before the next is asked for. */
  public MessageHeader header(MessageHeader.Type type, long tag) {
    return outgoing.reset(type, tag);
  }

  public void send(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    connection().send(address(header, payload.kind(), payload.length()), payload, completion);
  }

  public void sendFile(
      MessageHeader header,
      FileChannel file,
      long position,
      int bytes,
      Link.Completion completion) {
    connection().sendFile(address(header, MemoryKind.HOST, bytes), file, position, completion);
  }

  /** Sends a control message, if there is a connection. */
  public void tell(MessageHeader.Type type, long tag) {
    tell(header(type, tag));
  }

  public void tell(MessageHeader header) {
    if (connection != null) {
      tell(header, control.nothing(), onControlSent);
    }
  }

  public void tell(MessageHeader header, byte[] bytes) {
    if (connection != null) {
      PooledBuffer payload = control.payloadOf(bytes);
      tell(
          header,
          payload,
          failure -> {
            payload.close();
            onControlSent.onDone(failure);
          });
    }
  }

  /**
   * Checks a message that has come, and follows the peer to a newer connection.
   *
   * @return whether the message belongs to the current connection
   */
  public boolean admit(Link link, MessageHeader header) throws IOException {
    assert worker.isHeld();
    liveness.reset();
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
      tell(MessageHeader.Type.PONG, 0);
    }
    if (!ready && connection != null && header.epoch == epoch) {
      becomeReady(link);
    }
    return isCurrent(header);
  }

  /** Keeps watch over the peer. */
  public void tick(long nowNanos) {
    switch (liveness.tick(nowNanos, isBusy(), connection != null, ready)) {
      case NOTHING -> {}
      case CONNECT -> open();
      case PING -> tell(MessageHeader.Type.PING, 0);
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
    whyNotFaster = reason;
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
    liveness.reset();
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
    if (whyNotFaster != null) {
      options
          .fallbacks()
          .onFallback(
              LOG, "Busbar reaches " + peer + " over " + link.name() + ": " + whyNotFaster + ".");
      whyNotFaster = null;
    }
    listener.onConnected();
  }

  private boolean connect() {
    if (links.isEmpty()) {
      fail(new IOException("no link reaches it: " + whyNotFaster));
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
    liveness.onDisconnected();
    listener.onDisconnected(cause);
    outstanding.abort(PeerTransfer::needsThisConnection, failure(cause));
    generation++;
    if (old != null) {
      old.close();
      worker.nudge();
    }
  }

  private void tell(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    controlsOnLink++;
    send(header, payload, completion);
    if (controlsOnLink > 0) {
      worker.nudge();
    }
  }

  private MessageHeader address(MessageHeader header, MemoryKind kind, long bytes) {
    assert worker.isHeld();
    header.kind = kind;
    header.length = bytes;
    header.sequence = nextSequence++;
    header.sender = control.selfId();
    header.epoch = epoch;
    return header;
  }
}
