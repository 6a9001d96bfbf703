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
 * Everything that a shard keeps for one peer. It wires the parts of the protocol together, and
 * {@link #dispatch} hands each received message to the part that handles its type. Guarded by the
 * shard's lock.
 */
final class Route implements PeerSession.Listener {
  private final PeerSession session;
  private final CreditFlowControl credit;
  private final SendQueue sends;
  private final MessageLeases leases;
  private final StagedMessages staged;
  private final ExposedRegions regions;
  private final RegionWriter regionWriter;
  private final RpcClient rpcClient;
  private final RpcServer rpcServer;
  private final LongFunction<@Nullable MessageMatcher> matchers;

  /** Whether anything other than pings has been sent or received since the last tick. */
  private boolean used;

  private long usedNanos;

  Route(
      TransportContext context,
      ProgressWorker worker,
      SegmentMappings mappings,
      LongFunction<@Nullable MessageMatcher> matchers,
      Supplier<Mailbox> newChunkMailbox,
      Peer peer,
      PeerSession.History history) {
    this.matchers = matchers;
    TransportOptions options = context.options;
    boolean isSelf = peer.id() == context.control.selfId();
    List<Link> links = isSelf ? List.of(context.loopback) : context.links;
    session = new PeerSession(worker, options, context.control, peer, links, history, this);
    credit = new CreditFlowControl(session, context.creditBudget);
    var leaseTable = new LeaseTable(session, options.fallbacks(), context.readers::getAndIncrement);
    leases = new MessageLeases(session, leaseTable, mappings, options.thresholds().leaseBytes());
    staged =
        new StagedMessages(
            session,
            context.stagingThreads,
            newChunkMailbox,
            () -> !isSelf && (options.alwaysStages() || !session.connection().movesDeviceMemory()));
    sends = new SendQueue(session, credit, options.thresholds().eagerBytes(), staged, leases);
    regions = new ExposedRegions(session);
    regionWriter = new RegionWriter(session, sends, mappings);
    rpcClient = new RpcClient(session, mappings);
    rpcServer =
        new RpcServer(
            session,
            context.services,
            leaseTable,
            context.traffic,
            options.thresholds().leaseBytes());
    usedNanos = context.nowNanos();
  }

  @Override
  public void onConnected() {
    regions.onConnected();
    rpcClient.onConnected();
  }

  @Override
  public void onDisconnected(Throwable cause) {
    credit.onDisconnected();
    leases.onDisconnected(cause);
    staged.onDisconnected(cause);
    regionWriter.onDisconnected();
    rpcServer.onDisconnected();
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

  RpcClient rpcClient() {
    return rpcClient;
  }

  /** Handles a received message, which has either an eager payload or an offer. */
  void accept(
      Link link, MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    if (session.admit(link, header)) {
      dispatch(header, payload, offer);
      sends.flush();
    } else if (offer != null) {
      offer.discard();
    } else if (header.type == MessageHeader.Type.DATA) {
      // An eager message from an old connection is still delivered, because its send has
      // completed.
      deliver(header, payload, null);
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

  /** Returns the time of the last tick at which this route was in use. */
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
      case REQUEST -> rpcServer.onRequest(header, requireNonNull(payload));
      case NO_SERVICE -> rpcClient.onNoService(header);
      case PIECE -> rpcClient.onPiece(header, payload, offer);
      case LEASED -> rpcClient.onLeased(header, requireNonNull(payload));
      case READ -> rpcServer.onRead(header);
      case CONFIRM -> rpcClient.onConfirm(header);
    }
  }

  private void deliver(
      MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    MessageMatcher matcher = matchers.apply(header.mailbox);
    if (matcher != null) {
      matcher.deliver(credit, header, payload, offer);
    } else {
      credit.drop(header, offer);
    }
  }
}
