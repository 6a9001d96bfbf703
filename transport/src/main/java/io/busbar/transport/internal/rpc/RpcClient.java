package io.busbar.transport.internal.rpc;

import io.busbar.transport.internal.RpcCall;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.LeasedRange;
import io.busbar.transport.internal.onesided.SegmentMappings;
import io.busbar.transport.internal.peer.PeerSession;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * This process's RPCs to one peer. Their number has no limit here; callers must bound it. Guarded
 * by the shard's lock.
 */
public final class RpcClient {
  private final PeerSession session;
  private final SegmentMappings mappings;

  /** The calls that have not ended. */
  private final Long2ObjectHashMap<OutgoingCall> open = new Long2ObjectHashMap<>();

  /** The calls that wait for a connection. */
  private final Set<OutgoingCall> unsent = new LinkedHashSet<>();

  private long nextId;

  public RpcClient(PeerSession session, SegmentMappings mappings) {
    this.session = session;
    this.mappings = mappings;
  }

  /** Starts a call. If {@code closeReason} is not null, returns a call that has failed with it. */
  public RpcCall call(
      int service,
      byte[] request,
      IncomingReply reply,
      RpcCall.Listener onEnd,
      @Nullable IOException closeReason) {
    var call = new OutgoingCall(this, session, nextId++, service, request, reply, onEnd);
    if (closeReason != null) {
      call.abort(closeReason);
      return call;
    }
    open.put(call.id(), call);
    if (session.isReady()) {
      call.send();
    } else {
      unsent.add(call);
      session.open();
    }
    return call;
  }

  public void onConnected() {
    while (!unsent.isEmpty() && session.isReady()) {
      OutgoingCall call = unsent.iterator().next();
      unsent.remove(call);
      call.send();
    }
  }

  public void onPiece(
      MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    OutgoingCall call = open.get(header.tag);
    if (call != null) {
      call.onPiece(header, payload, offer);
    } else if (offer != null) {
      offer.discard();
      session.worker().wakeIfAsleep();
    }
  }

  public void onLeased(MessageHeader header, ByteBuffer payload) throws IOException {
    List<LeasedRange> ranges = LeasedRange.decode(payload, header.span);
    OutgoingCall call = open.get(header.tag);
    var lease = new LeasedReplyRanges(session, header.tag, ranges);
    if (call == null) {
      lease.giveBack(ReadOutcome.DONE);
    } else if (lease.open(mappings)) {
      call.onLeased(header, lease);
    } else {
      lease.giveBack(ReadOutcome.OUT_OF_REACH);
    }
  }

  public void onConfirm(MessageHeader header) {
    OutgoingCall call = open.get(header.tag);
    if (call != null) {
      call.onConfirm();
    }
  }

  public void onNoService(MessageHeader header) {
    OutgoingCall call = open.get(header.tag);
    if (call != null) {
      call.abort(new IOException(session.peer() + " does not run the service that was called."));
    }
  }

  void forget(OutgoingCall call) {
    open.remove(call.id());
    unsent.remove(call);
  }
}
