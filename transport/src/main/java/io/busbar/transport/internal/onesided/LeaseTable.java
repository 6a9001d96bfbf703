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
 * What this process lends one peer to read where it lies. Guarded by the shard's lock.
 *
 * <p>A reader may be stopped for longer than its lender waits. So a lender that gives up changes
 * the reader's generation in the segment before it reuses the memory, and a reader checks the
 * generation after it has read.
 */
public final class LeaseTable {
  private static final Logger LOG = LoggerFactory.getLogger(LeaseTable.class);

  private final PeerSession session;
  private final FallbackListener fallbacks;
  private final IntSupplier nextReader;

  /** Which generation is the peer's, once it has had a lease. */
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

  /** Describes host memory at a position of a reply, or returns null if the peer cannot read it. */
  public @Nullable LeasedRange describe(int position, PooledBuffer memory) {
    int bytes = (int) memory.length();
    SharedSegment segment = segmentOf(memory);
    if (segment != null) {
      long offset = memory.address() - segment.address();
      return new LeasedRange(
          position, bytes, segment.name(), offset, generationIn(segment), new byte[0]);
    }
    byte[] key = refused ? null : session.connection().keyOf(memory);
    return key == null ? null : new LeasedRange(position, bytes, 0, memory.address(), 0, key);
  }

  /** The peer could not read what it was leased, and gets copies from now on. */
  public void onRefusal() {
    if (!refused) {
      fallbacks.onFallback(
          LOG, session.peer() + " cannot map this executor's memory, so Busbar copies to it.");
    }
    refused = true;
  }

  /** Takes back leased memory without the peer's word. */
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

  /** On the wire, the low bits of a generation say whose it is. */
  static int generationOf(SharedSegment segment, int reader) {
    return segment.generation(reader) * SharedSegment.GENERATIONS + reader;
  }
}
