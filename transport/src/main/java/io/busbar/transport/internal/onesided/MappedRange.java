package io.busbar.transport.internal.onesided;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The reader's side of a lease: a range in the shared memory of a peer on this host. It is opened
 * and closed with the shard's lock held, and read without it. The object may be opened again once
 * it is closed.
 */
@SuppressWarnings("NullAway.Init") // Objects are reused, so open() initializes them.
public final class MappedRange {
  private SegmentMappings.Mapping mapping;
  private long address;
  private long length;
  private int generation;

  /** Returns false, and stays closed, if the segment cannot be mapped. */
  public boolean open(
      SegmentMappings mappings, long segment, long offset, long bytes, int leasedGeneration)
      throws IOException {
    SegmentMappings.Mapping found = mappings.find(segment);
    if (found == null) {
      return false;
    }
    address = found.addressOf(offset, bytes);
    length = bytes;
    generation = leasedGeneration;
    mapping = found;
    mapping.retain();
    return true;
  }

  /** Copies the whole range. Returns null on success, or the failure, such as a revoked lease. */
  public @Nullable Exception copyTo(PooledBuffer target, long offset) {
    try {
      target.copyFromMemory(offset, null, address, length);
      checkIntact();
      return null;
    } catch (IOException | RuntimeException e) {
      return e;
    }
  }

  public void read(long position, byte[] into, int offset, int bytes) throws IOException {
    long from = address + Objects.checkFromIndexSize(position, bytes, length);
    long to = RawMemory.baseOf(into) + Objects.checkFromIndexSize(offset, bytes, into.length);
    RawMemory.copy(null, from, into, to, bytes);
    checkIntact();
  }

  /**
   * Removes the range's pages from this process's resident set, where they would count against its
   * container's limit.
   */
  public void dropFromResidentSet() {
    mapping.segment.dropFromResidentSet(address, length);
  }

  public void close() {
    mapping.release();
  }

  long address() {
    return address;
  }

  void pinFor(Gpu gpu) {
    mapping.segment.pin(gpu.driver());
  }

  boolean isIntact() {
    return LeaseTable.generationOf(
            mapping.segment, Math.floorMod(generation, SharedSegment.GENERATIONS))
        == generation;
  }

  private void checkIntact() throws IOException {
    if (!isIntact()) {
      throw new IOException("it revoked its lease before the message was read");
    }
  }
}
