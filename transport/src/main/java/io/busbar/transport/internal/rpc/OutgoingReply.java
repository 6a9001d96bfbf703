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
 * A reply on its way out. Memory that the caller can read by itself is leased, and the rest goes in
 * pieces. These need no credit, as the caller has room for them. Guarded by the shard's lock.
 *
 * <p>Its state is how many holds there are on the parts: one for each piece on the link, and one
 * for the lease. When the last has gone, the service gets the parts back.
 */
final class OutgoingReply extends PeerTransfer {
  /** What the list of leased ranges may take. */
  private static final int MAX_LIST_BYTES = Transport.MAX_REQUEST_BYTES;

  private record Lease(LeasedRange range, PooledBuffer memory) {}

  private final LeaseTable lender;
  private final long call;
  private final MessageLabel label;
  private final int length;
  private final ObjLongConsumer<String> traffic;
  private final Runnable onEnd;
  private final long generation;
  private final String path;
  private final int streamPieceBytes;
  private final List<Lease> leases = new ArrayList<>();
  private int holds = 1;

  OutgoingReply(
      PeerSession session,
      LeaseTable lender,
      long call,
      MessageLabel label,
      int length,
      ObjLongConsumer<String> traffic,
      Runnable onEnd) {
    this.lender = lender;
    this.call = call;
    this.label = label;
    this.length = length;
    this.traffic = traffic;
    this.onEnd = onEnd;
    generation = session.generation();
    path = session.connection().path(MemoryKind.HOST);
    streamPieceBytes = session.connection().streamPieceBytes();
    begin(session);
  }

  /** {@code onLend} runs just before ranges are leased, if any are. */
  void send(List<RpcReplyPart> parts, boolean mayLend, boolean mayStay, Runnable onLend) {
    int position = 0;
    int listBytes = 0;
    for (RpcReplyPart part : parts) {
      if (part instanceof RpcReplyPart.InFile file) {
        push(position, file);
      } else if (part instanceof RpcReplyPart.InMemory memory && part.length() > 0 && isWanted()) {
        LeasedRange range = mayLend ? lender.describe(position, memory.buffer()) : null;
        listBytes += range == null ? 0 : range.encodedBytes();
        if (range != null && listBytes <= MAX_LIST_BYTES) {
          leases.add(new Lease(range, memory.buffer()));
        } else {
          push(position, memory.buffer());
        }
      }
      position += part.length();
    }
    if (length == 0) {
      session().tell(header(MessageHeader.Type.PIECE, 0));
    } else if (!leases.isEmpty() && isWanted()) {
      holds++;
      onLend.run();
      session()
          .tell(
              header(MessageHeader.Type.LEASED, mayStay ? 1 : 0),
              LeasedRange.encode(leases.stream().map(Lease::range).toList()));
    }
    letGo();
  }

  void onRead(long outcome) {
    if (outcome == ReadOutcome.OUT_OF_REACH) {
      lender.onRefusal();
      leases.forEach(lease -> push(lease.range.position(), lease.memory));
    } else {
      for (Lease lease : leases) {
        traffic.accept(
            lease.range.isMapped() ? TrafficCounters.MAPPED : path + TrafficCounters.ONE_SIDED,
            lease.range.length());
      }
      if (outcome == ReadOutcome.DONE_UNCHECKED) {
        session().tell(MessageHeader.Type.CONFIRM, call);
      }
    }
    letGo();
  }

  /** Ends the lease without the caller's word. */
  void revoke() {
    leases.forEach(lease -> lender.revoke(lease.memory));
    letGo();
  }

  @Override
  protected boolean needsThisConnection() {
    return true;
  }

  @Override
  protected void abort(IOException reason) {
    end(reason);
  }

  private void push(int position, PooledBuffer memory) {
    int bytes = (int) memory.length();
    int step = streamPieceBytes > 0 ? streamPieceBytes : bytes;
    for (int done = 0; done < bytes && isWanted(); done += step) {
      PooledBuffer piece = memory.slice(done, Math.min(step, bytes - done));
      MessageHeader header = header(MessageHeader.Type.PIECE, position + done);
      header.rendezvous =
          streamPieceBytes == 0 && bytes > TransportOptions.Thresholds.MAX_EAGER_BYTES;
      Link.Completion sent = hold(piece.length());
      session()
          .send(
              header,
              piece,
              failure -> {
                piece.close();
                sent.onDone(failure);
              });
      if (!piece.isClosed()) {
        session().worker().nudge();
      }
    }
  }

  private void push(int position, RpcReplyPart.InFile part) {
    for (int done = 0; done < part.length() && isWanted(); done += MessageHeader.MAX_PIECE_BYTES) {
      int bytes = Math.min(MessageHeader.MAX_PIECE_BYTES, part.length() - done);
      MessageHeader header = header(MessageHeader.Type.PIECE, position + done);
      session().sendFile(header, part.file(), part.position() + done, bytes, hold(bytes));
    }
  }

  /** A send may fail at once, and the connection with it. */
  private boolean isWanted() {
    return session().generation() == generation;
  }

  private MessageHeader header(MessageHeader.Type type, long offset) {
    MessageHeader header = session().header(type, call);
    header.labelFirst = label.first();
    header.labelSecond = label.second();
    header.offset = offset;
    header.span = length;
    return header;
  }

  private Link.Completion hold(long bytes) {
    holds++;
    return failure -> {
      if (failure == null) {
        traffic.accept(path, bytes);
      }
      letGo();
    };
  }

  private void letGo() {
    if (--holds == 0) {
      if (!isDone()) {
        end(null);
      }
      session().worker().afterUnlock(onEnd);
    }
  }
}
