package io.busbar.transport.internal.onesided;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.FallbackListener;
import io.busbar.transport.internal.peer.PeerSession;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Leases this process's memory to one peer, which then reads it in place. Guarded by the shard's
 * lock.
 *
 * <p>A reader may be stopped for longer than the owner is willing to wait. So each shared segment
 * has a generation counter for each reader, used like a seqlock: an owner that revokes a lease
 * increments the counter before it reuses the memory, and the reader checks the counter after it
 * has read.
 */
public final class LeaseTable {
  private static final Logger LOG = LoggerFactory.getLogger(LeaseTable.class);

  private final PeerSession session;
  private final FallbackListener fallbacks;
  private final IntSupplier nextReader;

  /** The index of the peer's generation counter in every segment, or -1 before its first lease. */
  private int reader = -1;

  private boolean refused;

  /** {@code nextReader} counts the peers that this process has leased to. */
  public LeaseTable(PeerSession session, FallbackListener fallbacks, IntSupplier nextReader) {
    this.session = session;
    this.fallbacks = fallbacks;
    this.nextReader = nextReader;
  }

  /** Returns whether the peer can map this process's shared slabs. */
  public boolean mapsMemory() {
    return !refused && session.connection().sharesMemory();
  }

  /**
   * Describes a reply's part as a leased range, or returns null if the peer can neither map it nor
   * read it by RDMA.
   */
  public @Nullable LeasedRange describe(int position, PooledBuffer memory) {
    int bytes = (int) memory.length();
    SharedSegment segment = segmentOf(memory);
    if (segment != null) {
      long offset = memory.address() - segment.address();
      return new LeasedRange(
          position, bytes, segment.name(), offset, generationIn(segment), new byte[0]);
    }
    byte[] key = refused ? null : session.connection().remoteKeyOf(memory);
    return key == null ? null : new LeasedRange(position, bytes, 0, memory.address(), 0, key);
  }

  /** Records that the peer could not read a lease. From now on it is sent copies. */
  public void onRefusal() {
    if (!refused) {
      fallbacks.onFallback(
          LOG, session.peer() + " cannot map this executor's memory, so Busbar copies to it.");
    }
    refused = true;
  }

  /** Revokes the peer's leases in a buffer's segment, without waiting for the peer. */
  public void revoke(PooledBuffer memory) {
    SharedSegment segment = memory.slab().segment();
    if (segment != null && reader >= 0) {
      segment.revoke(reader);
    }
  }

  /** Returns the segment in which the peer can read a buffer, if there is one. */
  @Nullable SharedSegment segmentOf(PooledBuffer memory) {
    SharedSegment segment = memory.slab().segment();
    return segment != null && mapsMemory() ? segment : null;
  }

  int generationIn(SharedSegment segment) {
    if (reader < 0) {
      reader = Math.floorMod(nextReader.getAsInt(), SharedSegment.GENERATIONS);
    }
    return generationOf(segment, reader);
  }

  /**
   * Returns a generation as it goes on the wire: the counter, with the reader's index in the low
   * bits.
   */
  static int generationOf(SharedSegment segment, int reader) {
    return segment.generation(reader) * SharedSegment.GENERATIONS + reader;
  }
}
