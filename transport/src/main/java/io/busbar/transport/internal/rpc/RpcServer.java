package io.busbar.transport.internal.rpc;

import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.RpcReplyPart;
import io.busbar.transport.internal.RpcRequest;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.LeaseTable;
import io.busbar.transport.internal.peer.PeerSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.agrona.collections.Long2ObjectHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves one peer's RPCs, by passing each request to its service. Guarded by the shard's lock. */
public final class RpcServer {
  private static final Logger LOG = LoggerFactory.getLogger(RpcServer.class);

  private final PeerSession session;
  private final RpcServices services;
  private final LeaseTable leaseTable;
  private final TrafficCounters traffic;
  private final long minLeaseBytes;

  /** The replies with outstanding leases, by call id. The services bound their number. */
  private final Long2ObjectHashMap<OutgoingReply> leasedReplies = new Long2ObjectHashMap<>();

  /** Replies of up to {@code minLeaseBytes} are sent, even where they could be leased. */
  public RpcServer(
      PeerSession session,
      RpcServices services,
      LeaseTable leaseTable,
      TrafficCounters traffic,
      long minLeaseBytes) {
    this.session = session;
    this.services = services;
    this.leaseTable = leaseTable;
    this.traffic = traffic;
    this.minLeaseBytes = minLeaseBytes;
  }

  public void onRequest(MessageHeader header, ByteBuffer payload) {
    RpcServices.Entry service = services.find(header.mailbox);
    if (service == null) {
      session.sendControl(MessageHeader.Type.NO_SERVICE, header.tag);
      return;
    }
    byte[] bytes = new byte[payload.remaining()];
    payload.get(bytes);
    var request = new PeerRequest(service.purpose(), header, bytes);
    session.worker().afterUnlock(() -> request.handTo(service.handler()));
  }

  public void onRead(MessageHeader header) throws IOException {
    OutgoingReply reply = leasedReplies.remove(header.tag);
    if (reply == null) {
      throw new IOException("it returned a reply that had not been leased to it");
    }
    reply.onRead(header.labelFirst);
  }

  /** Revokes the outstanding leases. */
  public void onDisconnected() {
    List<OutgoingReply> replies = List.copyOf(leasedReplies.values());
    leasedReplies.clear();
    replies.forEach(OutgoingReply::revoke);
  }

  private final class PeerRequest implements RpcRequest {
    private final String purpose;
    private final long call;
    private final long maxReplyBytes;
    private final byte[] bytes;
    private final long connectionId = session.connectionId();
    private final ReplyPath wayBack;
    private ObjLongConsumer<String> counter = (path, count) -> {};

    PeerRequest(String purpose, MessageHeader header, byte[] bytes) {
      this.purpose = purpose;
      this.bytes = bytes;
      call = header.tag;
      maxReplyBytes = header.labelFirst;
      Link.Connection connection = session.connection();
      wayBack =
          new ReplyPath(
              connection.streamPieceBytes() > 0,
              leaseTable.mapsMemory(),
              connection.takesAnyMemory(),
              connection.sendsFiles());
    }

    @Override
    public Peer from() {
      return session.peer();
    }

    @Override
    public byte[] bytes() {
      return bytes;
    }

    @Override
    public ReplyPath replyPath() {
      return wayBack;
    }

    @Override
    public void onBytesSent(ObjLongConsumer<String> counter) {
      this.counter = counter;
    }

    @Override
    public void reply(
        MessageLabel label, List<RpcReplyPart> parts, boolean mayReadInPlace, Runnable onEnd) {
      long length = parts.stream().mapToLong(RpcReplyPart::length).sum();
      if (length > maxReplyBytes || parts.size() > MAX_PARTS) {
        throw new IllegalArgumentException(
            "A reply of "
                + length
                + " bytes in "
                + parts.size()
                + " parts is too large for its call.");
      }
      session
          .worker()
          .locked(
              () -> {
                if (session.connectionId() != connectionId) {
                  session.worker().afterUnlock(onEnd); // The call has failed with its connection.
                  return;
                }
                var reply =
                    new OutgoingReply(
                        session,
                        leaseTable,
                        call,
                        label,
                        (int) length,
                        (path, count) -> {
                          traffic.add(purpose, path, count);
                          counter.accept(path, count);
                        },
                        onEnd);
                reply.send(
                    parts,
                    length > minLeaseBytes,
                    mayReadInPlace,
                    () -> leasedReplies.put(call, reply));
              });
    }

    /**
     * Runs the service's handler. If it throws, no reply will come, so the connection is failed to
     * tell the caller.
     */
    void handTo(Consumer<RpcRequest> handler) {
      try {
        handler.accept(this);
      } catch (Throwable failure) {
        LOG.warn("Busbar could not handle a request of {}", session.peer(), failure);
        session
            .worker()
            .locked(
                () -> {
                  if (session.connectionId() == connectionId) {
                    session.fail(failure);
                  }
                });
      }
    }
  }
}
