package io.busbar.transport.internal.peer;

import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.util.ArrayDeque;

/**
 * The messages to one peer, and which way each goes. Guarded by the shard's lock.
 *
 * <p>Small messages go eagerly while there is {@link CreditFlowControl}. All others wait for their
 * receive, which slows a sender to its receiver's pace without letting one mailbox's backlog block
 * another's.
 */
public final class SendQueue {
  public static final int MAX_IN_FLIGHT = 1024;

  /** How many sends of urgent inboxes a process has in flight, which go past that cap. */
  public static final int MAX_URGENT = 16;

  private static final int MAX_BACKLOG = 1 << 16;

  /** Another way for a message than over the link as it is. */
  public interface Detour {
    /** Returns whether it has taken the send, whose completion it then owes. */
    boolean take(SendRequest send);
  }

  private final PeerSession session;
  private final CreditFlowControl credit;
  private final long eagerBytes;
  private final Detour[] detours;
  private final ArrayDeque<SendRequest> backlog = new ArrayDeque<>();
  private int inFlight;
  private boolean flushing;

  public SendQueue(
      PeerSession session, CreditFlowControl credit, long eagerBytes, Detour... detours) {
    this.session = session;
    this.credit = credit;
    this.eagerBytes = eagerBytes;
    this.detours = detours;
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

  /** The peer is lost, which fails every send that waits. */
  void clear() {
    backlog.clear();
  }

  void onLanded() {
    inFlight--;
    flush();
  }

  private void start(SendRequest send) {
    inFlight++;
    send.start();
    boolean small = send.length() <= eagerBytes && send.buffer().kind() != MemoryKind.DEVICE;
    if (send.header().type != MessageHeader.Type.DATA) {
      send.transmit(!small); // The peer takes it at once, so it needs no credit.
      return;
    }
    for (Detour detour : detours) {
      if (detour.take(send)) {
        return;
      }
    }
    send.transmit(!(small && credit.trySpend(send.length())));
  }
}
