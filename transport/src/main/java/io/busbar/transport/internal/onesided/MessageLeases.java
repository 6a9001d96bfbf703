package io.busbar.transport.internal.onesided;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.SendQueue;
import io.busbar.transport.internal.peer.SendRequest;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The lease protocol for messages to and from one peer on this host. The sender leaves the payload
 * in its shared memory and sends a LEASE. The receiver copies the payload from there, or reads it
 * in place, and answers with a RETURN. Guarded by the shard's lock.
 */
public final class MessageLeases implements SendQueue.AlternatePath {
  private static final int MAX_SPARES = 64;

  private final PeerSession session;
  private final LeaseTable leaseTable;
  private final SegmentMappings mappings;
  private final long minBytes;
  private final Int2ObjectHashMap<SendRequest> leased = new Int2ObjectHashMap<>();
  private final ArrayDeque<Lease> spares = new ArrayDeque<>();

  /** Only messages of more than {@code minBytes} are leased. */
  public MessageLeases(
      PeerSession session, LeaseTable leaseTable, SegmentMappings mappings, long minBytes) {
    this.session = session;
    this.leaseTable = leaseTable;
    this.mappings = mappings;
    this.minBytes = minBytes;
  }

  @Override
  public boolean take(SendRequest send) {
    SharedSegment segment = send.length() > minBytes ? leaseTable.segmentOf(send.buffer()) : null;
    if (segment == null) {
      return false;
    }
    MessageHeader header = send.announceAs(MessageHeader.Type.LEASE);
    header.memory = segment.name();
    header.offset = send.buffer().address() - segment.address();
    header.generation = leaseTable.generationIn(segment);
    leased.put(session.nextSequence(), send);
    session.sendControl(header);
    return true;
  }

  public void onReturn(MessageHeader header) throws IOException {
    SendRequest send = leased.remove((int) header.tag);
    if (send == null) {
      throw new IOException("it returned a message that had not been leased to it");
    }
    if (header.labelFirst == 0) {
      send.complete(TrafficCounters.mappedBeside(session.connection().path(MemoryKind.HOST)), null);
    } else {
      leaseTable.onRefusal();
      send.transmit(true);
    }
  }

  /**
   * Returns a received LEASE as an offer. If its segment cannot be mapped, asks the sender for a
   * copy and returns null.
   */
  public Link.@Nullable Offer onLease(MessageHeader header) throws IOException {
    Lease lease = spares.isEmpty() ? new Lease() : spares.removeLast();
    if (session.connection().sharesMemory()
        && lease.range.open(
            mappings, header.memory, header.offset, header.span, header.generation)) {
      lease.header.set(header);
      return lease;
    }
    MessageHeader copyRequest = session.header(MessageHeader.Type.RETURN, header.sequence);
    copyRequest.labelFirst = 1;
    session.sendControl(copyRequest);
    return null;
  }

  /** Revokes the outstanding leases, and fails their sends. */
  public void onDisconnected(Throwable cause) {
    List<SendRequest> sends = List.copyOf(leased.values());
    leased.clear();
    for (SendRequest send : sends) {
      leaseTable.revoke(send.buffer());
      send.complete("", cause);
    }
  }

  // pull() stores the arguments of run(), which avoids allocating a lambda.
  @SuppressWarnings("NullAway.Init")
  private final class Lease implements Link.Offer, Runnable {
    private final MessageHeader header = new MessageHeader();
    private final MappedRange range = new MappedRange();
    private PooledBuffer target;
    private Link.Completion completion;

    @Override
    public long address() {
      return range.address();
    }

    @Override
    public void pinFor(Gpu gpu) {
      range.pinFor(gpu);
    }

    @Override
    public boolean isIntact() {
      return range.isIntact();
    }

    @Override
    public void pull(PooledBuffer into, Link.Completion pulled) {
      target = into;
      completion = pulled;
      session.worker().afterUnlock(this);
    }

    @Override
    public void run() {
      Exception failure = range.copyTo(target, 0);
      Link.Completion pulled = completion;
      session.worker().lock();
      try {
        discard();
        pulled.onDone(failure);
      } finally {
        session.worker().unlock();
      }
    }

    @Override
    public void discard() {
      range.close();
      if (session.isCurrent(header)) {
        session.sendControl(MessageHeader.Type.RETURN, header.sequence);
      }
      if (spares.size() < MAX_SPARES) {
        spares.add(this);
      }
    }
  }
}
