package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The transfers with one peer, and the limits on them. Guarded by the transport's lock.
 *
 * <p>Small messages go eagerly while the peer holds less than {@link #EAGER_WINDOW_BYTES} of them
 * unclaimed. All others go by rendezvous and so wait for their receive, which slows a sender to its
 * receiver's pace without letting one mailbox's backlog block another's.
 */
final class Route {
  static final int EAGER_WINDOW_BYTES = 1 << 20;
  static final int MAX_IN_FLIGHT = 1024;
  static final int MAX_BACKLOG = 1 << 16;

  /** What an eager message costs beyond its payload, so that empty ones are bounded too. */
  private static final int MESSAGE_COST_BYTES = 256;

  private final LinkTransport transport;
  private final Peer peer;
  private final Session session;
  private final List<Transfer> outstanding = new ArrayList<>();
  private final ArrayDeque<Transfer> backlog = new ArrayDeque<>();

  /** Sends on the current connection that have not ended. */
  private int inFlight;

  private long eagerBytesAtPeer;
  private long creditOwed;
  private boolean flushing;

  /** Stands for the current connection. */
  private Object connection = new Object();

  Route(LinkTransport transport, Peer peer) {
    this.transport = transport;
    this.peer = peer;
    this.session = new Session(transport, peer);
  }

  Peer peer() {
    return peer;
  }

  Session session() {
    return session;
  }

  boolean isBusy() {
    return !outstanding.isEmpty();
  }

  void remember(Transfer transfer) {
    transfer.slot = outstanding.size();
    outstanding.add(transfer);
  }

  void forget(Transfer transfer) {
    Transfer last = outstanding.remove(outstanding.size() - 1);
    if (last != transfer) {
      last.slot = transfer.slot;
      outstanding.set(last.slot, last);
    }
    if (transfer.outgoing && transfer.onLink) {
      inFlight--;
    }
  }

  void send(Transfer send) {
    if (backlog.size() >= MAX_BACKLOG) {
      send.finish(new IOException(MAX_BACKLOG + " sends already wait for " + peer + "."));
      return;
    }
    backlog.add(send);
    session.open();
    flush();
  }

  /** Starts waiting sends, as far as the connection and the cap allow. */
  void flush() {
    if (flushing) {
      return;
    }
    flushing = true;
    try {
      while (session.isReady() && inFlight < MAX_IN_FLIGHT && !backlog.isEmpty()) {
        start(backlog.remove());
      }
    } finally {
      flushing = false;
    }
  }

  private void start(Transfer send) {
    boolean request = send.destination < Transport.SERVICE_IDS;
    long cost = send.length + MESSAGE_COST_BYTES;
    boolean eager =
        request
            || (send.length <= transport.eagerBytes()
                && send.buffer.kind() != MemoryKind.DEVICE
                && eagerBytesAtPeer + cost <= EAGER_WINDOW_BYTES);
    if (eager && !request) {
      eagerBytesAtPeer += cost;
    }
    inFlight++;
    send.owner.lastConnectionTo.put(this, connection);
    send.onLink = true;
    send.path = session.path(send.buffer.kind());
    session.send(
        send,
        !eager,
        failure -> {
          if (failure == null) {
            transport.traffic().add(send.owner.purpose(), send.path, send.length);
          }
          send.linkDone(failure);
          flush();
        });
    if (!send.isDone()) {
      transport.progress().nudge();
    }
  }

  void pull(Header header, Link.Offer offer, Transfer receive) {
    if (!session.isCurrent(header)) {
      offer.discard();
      receive.finish(
          failure(new IOException("the connection broke before the message was claimed")));
      return;
    }
    receive.onLink = true;
    offer.pull(receive.buffer, receive::linkDone);
    transport.progress().nudge();
  }

  /** Gives up a message that no receive will take. */
  void drop(Header header, Link.@Nullable Offer offer) {
    if (offer != null) {
      offer.discard();
      transport.progress().nudge();
    } else {
      claimed(header);
    }
  }

  /** An eager message has left this process's hands, so its sender may send as much again. */
  void claimed(Header header) {
    if (header.mailbox() >= Transport.SERVICE_IDS && session.isCurrent(header)) {
      creditOwed += header.length() + MESSAGE_COST_BYTES;
      if (creditOwed >= EAGER_WINDOW_BYTES / 4) {
        long credit = creditOwed;
        creditOwed = 0;
        session.signal(Header.Type.CREDIT, credit);
      }
    }
  }

  void credited(long bytes) {
    eagerBytesAtPeer = Math.max(0, eagerBytesAtPeer - bytes);
  }

  /**
   * The connection is gone. What had not reached it may still use the next one, except the receives
   * of a mailbox that has sent over it: that message, or the answer to it, may be lost.
   */
  void failStarted(Throwable cause) {
    eagerBytesAtPeer = 0;
    creditOwed = 0;
    Object broken = connection;
    connection = new Object();
    for (Transfer transfer : List.copyOf(outstanding)) {
      if (transfer.onLink
          || (!transfer.outgoing && transfer.owner.lastConnectionTo.get(this) == broken)) {
        transfer.owner.withdraw(transfer);
        transfer.finish(failure(cause));
      }
    }
  }

  /** The peer is gone. */
  void failAll(Throwable cause) {
    backlog.clear();
    for (Transfer transfer : List.copyOf(outstanding)) {
      transfer.owner.withdraw(transfer);
      transfer.finish(failure(cause));
    }
  }

  IOException failure(Throwable cause) {
    String why = cause.getMessage() != null ? cause.getMessage() : cause.toString();
    return new IOException("A transfer with " + peer + " failed: " + why, cause);
  }
}
