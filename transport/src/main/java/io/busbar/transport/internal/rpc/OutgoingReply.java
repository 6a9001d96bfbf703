package io.busbar.transport.internal.rpc;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.RpcReplyPart;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.LeaseTable;
import io.busbar.transport.internal.onesided.LeasedRange;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.PeerTransfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjLongConsumer;

/**
 * The server's side of one reply. Memory that the caller can read itself is leased, and the rest is
 * sent as PIECE messages. Pieces need no credit, because the caller has reserved room for them.
 * Guarded by the shard's lock.
 *
 * <p>The parts are reference-counted: one reference for each piece on the link, and one for the
 * lease. When the last is released, the service gets its parts back.
 */
final class OutgoingReply extends PeerTransfer {
  /** The maximum encoded size of the list of leased ranges. Further parts are sent as pieces. */
  private static final int MAX_LIST_BYTES = Transport.MAX_REQUEST_BYTES;

  private record Lease(LeasedRange range, PooledBuffer memory) {}

  private final LeaseTable leaseTable;
  private final long call;
  private final MessageLabel label;
  private final int length;
  private final ObjLongConsumer<String> traffic;
  private final Runnable onEnd;
  private final long connectionId;
  private final String path;
  private final int streamPieceBytes;
  private final List<Lease> leases = new ArrayList<>();
  private int references = 1;

  OutgoingReply(
      PeerSession session,
      LeaseTable leaseTable,
      long call,
      MessageLabel label,
      int length,
      ObjLongConsumer<String> traffic,
      Runnable onEnd) {
    this.leaseTable = leaseTable;
    this.call = call;
    this.label = label;
    this.length = length;
    this.traffic = traffic;
    this.onEnd = onEnd;
    connectionId = session.connectionId();
    path = session.connection().path(MemoryKind.HOST);
    streamPieceBytes = session.connection().streamPieceBytes();
    begin(session);
  }

  /** {@code onLease} runs just before ranges are leased, if any are. */
  void send(List<RpcReplyPart> parts, boolean mayLease, boolean mayReadInPlace, Runnable onLease) {
    int position = 0;
    int listBytes = 0;
    for (RpcReplyPart part : parts) {
      if (part instanceof RpcReplyPart.InFile file) {
        sendPieces(position, file);
      } else if (part instanceof RpcReplyPart.InMemory memory
          && part.length() > 0
          && isConnected()) {
        LeasedRange range = mayLease ? leaseTable.describe(position, memory.buffer()) : null;
        listBytes += range == null ? 0 : range.encodedBytes();
        if (range != null && listBytes <= MAX_LIST_BYTES) {
          leases.add(new Lease(range, memory.buffer()));
        } else {
          sendPieces(position, memory.buffer());
        }
      }
      position += part.length();
    }
    if (length == 0) {
      session().sendControl(header(MessageHeader.Type.PIECE, 0));
    } else if (!leases.isEmpty() && isConnected()) {
      references++;
      onLease.run();
      session()
          .sendControl(
              header(MessageHeader.Type.LEASED, mayReadInPlace ? 1 : 0),
              LeasedRange.encode(leases.stream().map(Lease::range).toList()));
    }
    releaseReference();
  }

  void onRead(long outcome) {
    if (outcome == ReadOutcome.OUT_OF_REACH) {
      leaseTable.onRefusal();
      leases.forEach(lease -> sendPieces(lease.range.position(), lease.memory));
    } else {
      for (Lease lease : leases) {
        traffic.accept(
            lease.range.isMapped()
                ? TrafficCounters.mappedBeside(path)
                : path + TrafficCounters.ONE_SIDED,
            lease.range.length());
      }
      if (outcome == ReadOutcome.DONE_UNCHECKED) {
        session().sendControl(MessageHeader.Type.CONFIRM, call);
      }
    }
    releaseReference();
  }

  /** Revokes the lease without waiting for the caller. */
  void revoke() {
    leases.forEach(lease -> leaseTable.revoke(lease.memory));
    releaseReference();
  }

  @Override
  protected boolean needsThisConnection() {
    return true;
  }

  @Override
  protected void abort(IOException reason) {
    end(reason);
  }

  private void sendPieces(int position, PooledBuffer memory) {
    int bytes = (int) memory.length();
    int step = streamPieceBytes > 0 ? streamPieceBytes : bytes;
    for (int done = 0; done < bytes && isConnected(); done += step) {
      PooledBuffer piece = memory.slice(done, Math.min(step, bytes - done));
      MessageHeader header = header(MessageHeader.Type.PIECE, position + done);
      header.rendezvous =
          streamPieceBytes == 0 && bytes > TransportOptions.Thresholds.MAX_EAGER_BYTES;
      Link.Completion sent = retainUntilSent(piece.length());
      session()
          .send(
              header,
              piece,
              failure -> {
                piece.close();
                sent.onDone(failure);
              });
      if (!piece.isClosed()) {
        session().worker().wakeIfAsleep();
      }
    }
  }

  private void sendPieces(int position, RpcReplyPart.InFile part) {
    for (int done = 0;
        done < part.length() && isConnected();
        done += MessageHeader.MAX_PIECE_BYTES) {
      int bytes = Math.min(MessageHeader.MAX_PIECE_BYTES, part.length() - done);
      MessageHeader header = header(MessageHeader.Type.PIECE, position + done);
      session()
          .sendFile(header, part.file(), part.position() + done, bytes, retainUntilSent(bytes));
    }
  }

  /**
   * Returns whether the call's connection is still the current one. Any send may break it at once.
   */
  private boolean isConnected() {
    return session().connectionId() == connectionId;
  }

  private MessageHeader header(MessageHeader.Type type, long offset) {
    MessageHeader header = session().header(type, call);
    header.labelFirst = label.first();
    header.labelSecond = label.second();
    header.offset = offset;
    header.span = length;
    return header;
  }

  private Link.Completion retainUntilSent(long bytes) {
    references++;
    return failure -> {
      if (failure == null) {
        traffic.accept(path, bytes);
      }
      releaseReference();
    };
  }

  private void releaseReference() {
    if (--references == 0) {
      if (!isDone()) {
        end(null);
      }
      session().worker().afterUnlock(onEnd);
    }
  }
}
