package io.busbar.transport.internal.peer;

import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.util.ArrayDeque;

/**
 * Queues the sends to one peer, and chooses each one's protocol. Guarded by the shard's lock.
 *
 * <p>A message is staged or leased if an {@link AlternatePath} takes it. Otherwise a small message
 * goes eagerly, as long as {@link CreditFlowControl} has credit. All others go by rendezvous, and
 * so wait for their receive. That slows a sender to its receiver's pace, without letting one
 * mailbox's backlog block another's.
 */
public final class SendQueue {
  public static final int MAX_IN_FLIGHT = 1024;

  /**
   * The most urgent sends (staging chunks) that a process has in flight. They bypass {@link
   * #MAX_IN_FLIGHT}.
   */
  public static final int MAX_URGENT = 16;

  private static final int MAX_BACKLOG = 1 << 16;

  /** A protocol that sends some messages other than by handing their buffer to the link. */
  public interface AlternatePath {
    /** Returns whether it has taken the send. If so, it must complete it. */
    boolean take(SendRequest send);
  }

  private final PeerSession session;
  private final CreditFlowControl credit;
  private final long eagerBytes;
  private final AlternatePath[] alternatePaths;
  private final ArrayDeque<SendRequest> backlog = new ArrayDeque<>();
  private int inFlight;
  private boolean flushing;

  public SendQueue(
      PeerSession session,
      CreditFlowControl credit,
      long eagerBytes,
      AlternatePath... alternatePaths) {
    this.session = session;
    this.credit = credit;
    this.eagerBytes = eagerBytes;
    this.alternatePaths = alternatePaths;
  }

  /** Queues a send, unless it has ended already. */
  public void add(SendRequest send) {
    if (send.isDone()) {
      return;
    }
    if (send.isUrgent() && session.isReady()) {
      start(send);
    } else if (backlog.size() >= MAX_BACKLOG) {
      send.abort(new IOException(MAX_BACKLOG + " sends already wait for " + session.peer() + "."));
    } else {
      send.enqueue();
      backlog.add(send);
      session.open();
      flush();
    }
  }

  /** Starts waiting sends, as far as the connection and the cap allow. */
  public void flush() {
    if (flushing) {
      return;
    }
    flushing = true;
    try {
      while (!backlog.isEmpty()
          && session.isReady()
          && inFlight < MAX_IN_FLIGHT
          && credit.openWindow()) {
        start(backlog.remove());
      }
    } finally {
      flushing = false;
    }
  }

  PeerSession session() {
    return session;
  }

  /**
   * Empties the backlog. A queued send is aborted only when the peer is lost, which aborts all of
   * them.
   */
  void clear() {
    backlog.clear();
  }

  void onSendEnded() {
    inFlight--;
    flush();
  }

  private void start(SendRequest send) {
    inFlight++;
    send.start();
    boolean small = send.length() <= eagerBytes && send.buffer().kind() != MemoryKind.DEVICE;
    if (send.header().type != MessageHeader.Type.DATA) {
      send.transmit(!small); // The peer applies a put on arrival, so it needs no credit.
      return;
    }
    for (AlternatePath alternatePath : alternatePaths) {
      if (alternatePath.take(send)) {
        return;
      }
    }
    send.transmit(!(small && credit.trySpend(send.length())));
  }
}
