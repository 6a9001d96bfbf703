package io.busbar.transport.internal.onesided;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.SendQueue;
import io.busbar.transport.internal.peer.SendRequest;
import io.busbar.transport.internal.peer.SequenceWindow;
import java.io.IOException;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Performs this process's puts to one peer's regions. Guarded by the shard's lock.
 *
 * <p>A put travels as a PUT message, on every link, until the peer grants a mapping of the region.
 * From then on, puts up to the eager size are written through shared memory. Over RDMA a put always
 * stays a message, because an RDMA write cannot wake a sleeping worker.
 */
public final class RegionWriter {
  /** A region that is mapped here. */
  private record Grant(SegmentMappings.Mapping mapping, long address, long length) {
    boolean contains(long offset, long bytes) {
      return bytes <= length - offset;
    }
  }

  private final PeerSession session;
  private final SendQueue sends;
  private final SegmentMappings mappings;
  private final Long2ObjectHashMap<Grant> grants = new Long2ObjectHashMap<>();

  /**
   * The sequence of the latest REVOKE on this connection. Messages can be reordered, so an earlier
   * GRANT may still arrive, and must be ignored.
   */
  private @Nullable Integer latestRevoke;

  public RegionWriter(PeerSession session, SendQueue sends, SegmentMappings mappings) {
    this.session = session;
    this.sends = sends;
    this.mappings = mappings;
  }

  /** Starts a put, using a send request that has not been queued yet. */
  public void put(SendRequest put, long region, long offset, long signalOffset, long value) {
    Grant grant = grants.get(region);
    if (grant != null
        && !put.isDone()
        && put.length() <= TransportOptions.Thresholds.MAX_EAGER_BYTES
        && grant.contains(offset, put.length())
        && grant.contains(signalOffset, Long.BYTES)) {
      RawMemory.copy(put.buffer().address(), grant.address + offset, put.length());
      if ((RawMemory.getAndSet(grant.address + signalOffset, value) & ExposedRegion.ASLEEP) != 0) {
        session.sendControl(MessageHeader.Type.WAKE, region);
      }
      put.complete(TrafficCounters.mappedBeside(session.connection().path(MemoryKind.HOST)), null);
      return;
    }
    MessageHeader header = put.header();
    header.memory = region;
    header.offset = offset;
    header.labelFirst = signalOffset;
    header.labelSecond = value;
    sends.add(put);
  }

  public void onGrant(MessageHeader header) throws IOException {
    int overtakenBy = latestRevoke == null ? 0 : latestRevoke - header.sequence;
    if (grants.containsKey(header.tag)
        || (overtakenBy > 0 && overtakenBy <= SequenceWindow.SIZE)
        || header.offset % Long.BYTES != 0
        || !session.connection().sharesMemory()) {
      return;
    }
    SegmentMappings.Mapping mapping = mappings.find(header.memory);
    if (mapping != null) {
      long address = mapping.addressOf(header.offset, header.span);
      grants.put(header.tag, new Grant(mapping, address, header.span));
      mapping.retain();
    }
  }

  public void onRevoke(MessageHeader header) {
    int behind = latestRevoke == null ? 0 : latestRevoke - header.sequence;
    if (behind <= 0 || behind > SequenceWindow.SIZE) {
      latestRevoke = header.sequence;
    }
    Grant grant = grants.remove(header.tag);
    if (grant != null) {
      grant.mapping.release();
    }
    session.sendControl(MessageHeader.Type.RELEASE, header.tag);
  }

  /** Grants end with their connection. */
  public void onDisconnected() {
    latestRevoke = null;
    grants.values().forEach(grant -> grant.mapping.release());
    grants.clear();
  }
}
