package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Credit-based flow control of eager messages with one peer, in both directions. Guarded by the
 * shard's lock.
 *
 * <p>Before its first message on a connection, a sender asks for a window (WINDOW). It spends the
 * window on eager messages, and the receiver returns credit (CREDIT) as it consumes them. Peers
 * that only make RPCs never ask, and so take none of the {@link CreditBudget}.
 */
public final class CreditFlowControl {
  /**
   * The cost of a message in addition to its eager payload, so that empty messages are bounded too.
   */
  static final int MESSAGE_COST_BYTES = 256;

  /**
   * The maximum cost of a peer's rendezvous offers: its sends in flight, and the staging chunks
   * that may exceed that cap.
   */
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

  /** The window that this process has granted to the peer. */
  private long grantedBytes;

  /** Credit that has been freed, but not yet returned to the peer. */
  private long owedBytes;

  /** The cost of the peer's unexpected messages that this process holds. */
  private long heldBytes;

  public CreditFlowControl(PeerSession session, CreditBudget budget) {
    this.session = session;
    this.budget = budget;
  }

  /** Handles the peer's request for a window. */
  public void onWindow() throws IOException {
    if (grantedBytes > 0) {
      throw new IOException("it asked for a second window");
    }
    grantedBytes = budget.grant();
    session.sendControl(MessageHeader.Type.CREDIT, grantedBytes);
  }

  /** Handles credit from the peer: the initial window, or a part that it returns. */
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

  /** Discards a message that no receive will take. */
  public void drop(MessageHeader header, Link.@Nullable Offer offer) {
    if (offer != null) {
      offer.discard();
      session.worker().wakeIfAsleep();
    } else {
      onConsumed(header);
    }
  }

  PeerSession session() {
    return session;
  }

  /**
   * Returns whether this side has its window, and asks for it if it has not yet. The peer must be
   * connected.
   */
  boolean openWindow() {
    if (window == Window.NONE) {
      window = Window.ASKED_FOR;
      session.sendControl(MessageHeader.Type.WINDOW, 0);
    }
    return window == Window.OPEN;
  }

  boolean trySpend(long payloadBytes) {
    long cost = payloadBytes + MESSAGE_COST_BYTES;
    boolean affordable = cost <= spendableBytes;
    spendableBytes -= affordable ? cost : 0;
    return affordable;
  }

  /**
   * Accounts for an unexpected message, and throws if the peer or this process has exceeded its
   * cap.
   */
  void hold(MessageHeader header) throws IOException {
    boolean fitsInAll = budget.hold(costOf(header));
    heldBytes += session.isCurrent(header) ? costOf(header) : 0;
    if (heldBytes > grantedBytes + MAX_OFFER_BYTES) {
      throw new IOException("it sent more unexpected messages than the protocol allows");
    }
    if (!fitsInAll) {
      throw new IOException("this executor already holds as many unexpected messages as it may");
    }
  }

  void release(MessageHeader header) {
    budget.release(costOf(header));
    heldBytes -= session.isCurrent(header) ? costOf(header) : 0;
  }

  /**
   * Returns a consumed eager message's credit to its sender, in batches of a quarter of the window.
   */
  void onConsumed(MessageHeader header) {
    if (session.isCurrent(header)) {
      owedBytes += costOf(header);
      if (owedBytes >= grantedBytes / 4) {
        long credit = owedBytes;
        owedBytes = 0;
        session.sendControl(MessageHeader.Type.CREDIT, credit);
      }
    }
  }

  private static long costOf(MessageHeader header) {
    return MESSAGE_COST_BYTES + (header.rendezvous ? 0 : header.length);
  }
}
