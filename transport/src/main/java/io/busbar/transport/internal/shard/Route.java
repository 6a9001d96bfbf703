package io.busbar.transport.internal.shard;

import static java.util.Objects.requireNonNull;

import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.ExposedRegions;
import io.busbar.transport.internal.onesided.LeaseTable;
import io.busbar.transport.internal.onesided.MessageLeases;
import io.busbar.transport.internal.onesided.RegionWriter;
import io.busbar.transport.internal.onesided.SegmentMappings;
import io.busbar.transport.internal.peer.CreditFlowControl;
import io.busbar.transport.internal.peer.MessageMatcher;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.SendQueue;
import io.busbar.transport.internal.progress.ProgressWorker;
import io.busbar.transport.internal.rpc.RpcClient;
import io.busbar.transport.internal.rpc.RpcServer;
import io.busbar.transport.internal.staging.StagedMessages;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The parts of the protocol with one peer: it puts them together, and hands each its messages.
 * Guarded by the shard's lock.
 */
final class Route implements PeerSession.Listener {
  private final PeerSession session;
  private final CreditFlowControl credit;
  private final SendQueue sends;
  private final MessageLeases leases;
  private final StagedMessages staged;
  private final ExposedRegions regions;
  private final RegionWriter regionWriter;
  private final RpcClient caller;
  private final RpcServer callee;
  private final LongFunction<@Nullable MessageMatcher> inboxes;

  /** Whether more than a sign of life has passed since the last tick, and when that last was so. */
  private boolean used;

  private long usedNanos;

  Route(
      TransportContext commons,
      ProgressWorker worker,
      SegmentMappings mappings,
      LongFunction<@Nullable MessageMatcher> inboxes,
      Supplier<Mailbox> newChunkMailbox,
      Peer peer,
      PeerSession.History history) {
    this.inboxes = inboxes;
    TransportOptions options = commons.options;
    boolean isSelf = peer.id() == commons.control.selfId();
    List<Link> links = isSelf ? List.of(commons.loopback) : commons.links;
    session = new PeerSession(worker, options, commons.control, peer, links, history, this);
    credit = new CreditFlowControl(session, commons.creditBudget);
    var lender = new LeaseTable(session, options.fallbacks(), commons.readers::getAndIncrement);
    leases = new MessageLeases(session, lender, mappings, options.thresholds().leaseBytes());
    staged =
        new StagedMessages(
            session,
            commons.stagingThreads,
            newChunkMailbox,
            () -> !isSelf && (options.alwaysStages() || !session.connection().movesDeviceMemory()));
    sends = new SendQueue(session, credit, options.thresholds().eagerBytes(), staged, leases);
    regions = new ExposedRegions(session);
    regionWriter = new RegionWriter(session, sends, mappings);
    caller = new RpcClient(session, mappings);
    callee =
        new RpcServer(
            session, commons.services, lender, commons.traffic, options.thresholds().leaseBytes());
    usedNanos = commons.nowNanos();
  }

  @Override
  public void onConnected() {
    regions.onConnected();
    caller.onConnected();
  }

  @Override
  public void onDisconnected(Throwable cause) {
    credit.onDisconnected();
    leases.onDisconnected(cause);
    staged.onDisconnected(cause);
    regionWriter.onDisconnected();
    callee.onDisconnected();
  }

  PeerSession session() {
    return session;
  }

  SendQueue sends() {
    used = true;
    return sends;
  }

  ExposedRegions regions() {
    return regions;
  }

  RegionWriter regionWriter() {
    return regionWriter;
  }

  RpcClient caller() {
    return caller;
  }

  /** Takes a message that has either a payload or an offer. */
  void accept(
      Link link, MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    if (session.admit(link, header)) {
      dispatch(header, payload, offer);
      sends.flush();
    } else if (offer != null) {
      offer.discard();
    } else if (header.type == MessageHeader.Type.DATA) {
      deliver(header, payload, null); // Its sender was told that it has been sent.
    }
  }

  void tick(long nowNanos) {
    session.tick(nowNanos);
    regions.tick();
    if (used || session.isBusy() || !regions.isEmpty()) {
      usedNanos = nowNanos;
    }
    used = false;
  }

  /** Returns the last tick at which it had any work. */
  long usedNanos() {
    return usedNanos;
  }

  private void dispatch(
      MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    used |= header.type != MessageHeader.Type.PING && header.type != MessageHeader.Type.PONG;
    switch (header.type) {
      case HELLO, PING, PONG -> {}
      case DATA -> deliver(header, payload, offer);
      case WINDOW -> credit.onWindow();
      case CREDIT -> credit.onCredit(header.tag);
      case LEASE -> {
        Link.Offer lease = leases.onLease(header);
        if (lease != null) {
          deliver(header, null, lease);
        }
      }
      case RETURN -> leases.onReturn(header);
      case STAGED -> deliver(header, null, staged.onOffer(header));
      case ACCEPT -> staged.onAccept(header);
      case PUT -> regions.onPut(header, payload, offer);
      case GRANT -> regionWriter.onGrant(header);
      case REVOKE -> regionWriter.onRevoke(header);
      case RELEASE -> regions.onRelease(header);
      case WAKE -> regions.onWake(header);
      case REQUEST -> callee.onRequest(header, requireNonNull(payload));
      case NO_SERVICE -> caller.onNoService(header);
      case PIECE -> caller.onPiece(header, payload, offer);
      case LEASED -> caller.onLeased(header, requireNonNull(payload));
      case READ -> callee.onRead(header);
      case CONFIRM -> caller.onConfirm(header);
    }
  }

  private void deliver(
      MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    MessageMatcher inbox = inboxes.apply(header.mailbox);
    if (inbox != null) {
      inbox.deliver(credit, header, payload, offer);
    } else {
      credit.drop(header, offer);
    }
  }
}
