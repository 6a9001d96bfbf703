package io.busbar.transport.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connection to one peer: which link it uses, whether it works, and whether the peer lives.
 * Guarded by the transport's lock.
 *
 * <p>No data is sent before the peer has answered a HELLO, so a link that turns out not to work
 * loses nothing, and the next one is tried. Both sides may connect or reconnect at any time. They
 * converge because each follows the highest (epoch, link) that it has seen.
 */
final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /** Just below the wrap, so that every connection crosses it early, not once in 4 billion. */
  private static final int FIRST_SEQUENCE = Integer.MAX_VALUE - 100;

  private static final long MAX_PING_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MAX_GREETING_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** A link reports its failure through the host, so a control message's needs no handling. */
  private static final Link.Completion IGNORED = failure -> {};

  private final LinkTransport transport;
  private final Header outgoing = new Header();
  private final Peer peer;

  /** The links that both sides have, the fastest first. */
  private final List<Link> links = new ArrayList<>();

  private Link.@Nullable Connection connection;
  private @Nullable String whyNotFaster;
  private boolean ready;
  private boolean pinged;
  private int epoch;
  private int linkIndex;
  private int nextSequence = FIRST_SEQUENCE;
  private SequenceWindow window = new SequenceWindow(FIRST_SEQUENCE);

  /** How long the peer has been waited for without a word. */
  private long silentNanos;

  Session(LinkTransport transport, Peer peer) {
    this.transport = transport;
    this.peer = peer;
    for (Link link : transport.linksTo(peer)) {
      String address = peer.addresses().get(link.name());
      String objection = address == null ? "it has no " + link.name() : link.objection(address);
      if (objection == null) {
        links.add(link);
      } else if (links.isEmpty()) {
        whyNotFaster = objection;
      }
    }
  }

  boolean isReady() {
    return ready;
  }

  boolean isCurrent(Header header) {
    return ready && header.epoch() == epoch;
  }

  /** Returns the connection, which must be ready. */
  Link.Connection connection() {
    return requireNonNull(connection);
  }

  int nextSequence() {
    return nextSequence;
  }

  /** Connects and greets the peer, unless that has been done. */
  void open() {
    if (connection == null && connect()) {
      control(header(Header.Type.HELLO, 0), transport.greeting(), IGNORED);
    }
  }

  /** Returns a blank header, to be filled in and sent before the next is asked for. */
  Header header(Header.Type type, long tag) {
    return outgoing.reset(type, tag);
  }

  void send(Header header, PooledBuffer payload, Link.Completion completion) {
    header.kind = payload.kind();
    header.sequence = nextSequence++;
    header.sender = transport.self().id();
    header.length = payload.length();
    header.epoch = epoch;
    connection().send(header, payload, completion);
  }

  /** Sends a control message, if there is a connection. */
  void tell(Header.Type type, long tag) {
    tell(header(type, tag));
  }

  void tell(Header header) {
    control(header, transport.nothing(), IGNORED);
  }

  void tell(Header header, byte[] bytes) {
    PooledBuffer payload = transport.controlMessage(bytes);
    control(header, payload, failure -> payload.close());
  }

  /**
   * Checks a message that has come, and follows the peer to a newer connection.
   *
   * @return whether the message belongs to the current connection
   */
  boolean admit(Link link, Header header) throws IOException {
    silentNanos = 0;
    pinged = false;
    int index = links.indexOf(link);
    if (index < 0) {
      return false;
    }
    int order = header.epoch() != epoch ? header.epoch() - epoch : index - linkIndex;
    if (order < 0) {
      open(); // The peer has not noticed that its connection is dead.
      return false;
    }
    if (header.type() == Header.Type.HELLO) {
      if (order > 0) {
        disconnect(new IOException("it reconnected"));
        epoch = header.epoch();
        linkIndex = index;
      }
      if (connection == null && !connect()) {
        return false;
      }
    } else if (order > 0 || connection == null) {
      return false;
    }
    window.accept(header.sequence());
    if (!ready) {
      ready = true;
      if (whyNotFaster != null) {
        Fallbacks.warn(
            LOG, "Busbar reaches " + peer + " over " + link.name() + ": " + whyNotFaster + ".");
        whyNotFaster = null;
      }
      route().regions().onConnected();
    }
    return connection != null;
  }

  /** Keeps watch while transfers are outstanding. A slow peer answers pings; a dead one cannot. */
  void tick(long elapsedNanos) {
    if (!route().isBusy()) {
      silentNanos = 0;
      return;
    }
    silentNanos += elapsedNanos;
    long timeout = transport.timeoutNanos();
    if (silentNanos > timeout) {
      fail(
          new IOException(
              "it has been silent for "
                  + TimeUnit.NANOSECONDS.toMillis(timeout)
                  + " ms (spark.busbar.timeout)"));
    } else if (connection == null) {
      open();
    } else if (ready && !pinged && silentNanos > Math.min(MAX_PING_NANOS, timeout / 4)) {
      pinged = true;
      tell(Header.Type.PING, 0);
    } else if (!ready && silentNanos > Math.min(MAX_GREETING_NANOS, timeout / 2)) {
      fallBack("it did not answer over " + links.get(linkIndex).name());
    }
  }

  void onFailure(Link link, int failedEpoch, Throwable cause) {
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

  boolean fallBack(String reason) {
    if (!transport.mayFallBack() || linkIndex + 1 >= links.size()) {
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
  void fail(Throwable cause) {
    if (route().isBusy()) {
      LOG.warn("Busbar lost {}: {}", peer, cause.getMessage());
    }
    disconnect(cause);
    epoch++;
    linkIndex = 0;
    silentNanos = 0;
    route().failAll(cause);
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
    boolean wasReady = ready;
    connection = null;
    ready = false;
    pinged = false;
    nextSequence = FIRST_SEQUENCE;
    window = new SequenceWindow(FIRST_SEQUENCE);
    route().failStarted(cause, wasReady);
    if (old != null) {
      old.close();
      transport.progress().nudge();
    }
  }

  private void control(Header header, PooledBuffer payload, Link.Completion completion) {
    if (connection == null) {
      completion.onDone(null);
      return;
    }
    send(header, payload, completion);
    transport.progress().nudge();
  }

  private Route route() {
    return transport.routeTo(peer);
  }
}
