package io.busbar.memory.internal.pool;

import io.busbar.memory.MemoryKind;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Allocates host slabs in shared memory, so that peers on this host can map them. If the kernel
 * refuses a segment, the slab is ordinary private memory.
 */
public final class SharedSlabs implements SlabSource {
  private final Map<Long, SharedSegment> segments = new ConcurrentHashMap<>();

  /** Returns all of another process's segment as a buffer, or null if it cannot be mapped. */
  public static @Nullable PooledBuffer adopt(long name) {
    SharedSegment segment = SharedSegment.adopt(name);
    if (segment == null) {
      return null;
    }
    var source = new SharedSlabs();
    source.segments.put(segment.address(), segment);
    var slab = new Slab(source, segment.address(), segment.length());
    var whole = new Allocation((same, offset, bytes) -> slab.destroy(), slab, 0, slab.length());
    return new PooledBuffer(whole, slab.address(), slab.length());
  }

  @Override
  public MemoryKind kind() {
    return MemoryKind.HOST;
  }

  @Override
  public long allocate(long bytes) {
    SharedSegment segment = SharedSegment.create(bytes);
    if (segment == null) {
      return HOST.allocate(bytes);
    }
    segments.put(segment.address(), segment);
    return segment.address();
  }

  @Override
  public void free(long address, long bytes) {
    SharedSegment segment = segments.remove(address);
    if (segment == null) {
      HOST.free(address, bytes);
    } else {
      segment.abandon();
    }
  }

  @Override
  public @Nullable SharedSegment segmentAt(long address) {
    return segments.get(address);
  }
}
