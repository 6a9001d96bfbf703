package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The flow control of eager messages with one peer, in both directions. Before its first message on
 * a connection a sender asks for a window, so peers that only make calls take none of the {@link
 * CreditBudget}. Guarded by the shard's lock.
 */
public final class CreditFlowControl {
  /** What a message costs beyond an eager payload, so that empty ones are bounded too. */
  static final int MESSAGE_COST_BYTES = 256;

  /** What a peer's offers may cost: those within its cap, and the chunks that go past it. */
  private static final int MAX_OFFER_BYTES =
      (SendQueue.MAX_IN_FLIGHT + SendQueue.MAX_URGENT) * MESSAGE_COST_BYTES;

  private enum Window {
    NONE,
    ASKED_FOR,
    OPEN
  }

  private final PeerSession session;
  private final CreditBudget budget;

  private Window window = Window.NONE;
  private long spendableBytes;

  /** The peer's window here, what it has yet to hear is free again, and what it fills. */
  private long grantedBytes;

  private long owedBytes;
  private long heldBytes;

  public CreditFlowControl(PeerSession session, CreditBudget budget) {
    this.session = session;
    this.budget = budget;
  }

  /** The peer asks for its window. */
  public void onWindow() throws IOException {
    if (grantedBytes > 0) {
      throw new IOException("it asked for a second window");
    }
    grantedBytes = budget.grant();
    session.tell(MessageHeader.Type.CREDIT, grantedBytes);
  }

  /** The peer opens this side's window, or gives back some of it. */
  public void onCredit(long bytes) {
    window = Window.OPEN;
    spendableBytes += bytes;
  }

  public void onDisconnected() {
    budget.takeBack(grantedBytes);
    window = Window.NONE;
    spendableBytes = 0;
    grantedBytes = 0;
    owedBytes = 0;
    heldBytes = 0;
  }

  /** Gives up a message that no receive will take. */
  public void drop(MessageHeader header, Link.@Nullable Offer offer) {
    if (offer != null) {
      offer.discard();
      session.worker().nudge();
    } else {
      claimed(header);
    }
  }

  PeerSession session() {
    return session;
  }

  /** Returns whether messages may go. If not, it has asked the peer, which must be connected. */
  boolean openWindow() {
    if (window == Window.NONE) {
      window = Window.ASKED_FOR;
      session.tell(MessageHeader.Type.WINDOW, 0);
    }
    return window == Window.OPEN;
  }

  boolean trySpend(long payloadBytes) {
    long cost = payloadBytes + MESSAGE_COST_BYTES;
    boolean affordable = cost <= spendableBytes;
    spendableBytes -= affordable ? cost : 0;
    return affordable;
  }

  /** Counts a message that waits for its receive, and fails a peer that goes past a cap. */
  void hold(MessageHeader header) throws IOException {
    boolean fitsInAll = budget.hold(costOf(header));
    heldBytes += session.isCurrent(header) ? costOf(header) : 0;
    if (heldBytes > grantedBytes + MAX_OFFER_BYTES) {
      throw new IOException("it sent more unclaimed messages than the protocol allows");
    }
    if (!fitsInAll) {
      throw new IOException("this executor already holds as many unclaimed messages as it may");
    }
  }

  void unhold(MessageHeader header) {
    budget.unhold(costOf(header));
    heldBytes -= session.isCurrent(header) ? costOf(header) : 0;
  }

  /** An eager message has left this process's hands, so its sender may send as much again. */
  void claimed(MessageHeader header) {
    if (session.isCurrent(header)) {
      owedBytes += costOf(header);
      if (owedBytes >= grantedBytes / 4) {
        long credit = owedBytes;
        owedBytes = 0;
        session.tell(MessageHeader.Type.CREDIT, credit);
      }
    }
  }

  private static long costOf(MessageHeader header) {
    return MESSAGE_COST_BYTES + (header.rendezvous ? 0 : header.length);
  }
}
