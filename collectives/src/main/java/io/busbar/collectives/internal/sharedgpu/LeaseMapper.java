package io.busbar.collectives.internal.sharedgpu;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Maps {@link GpuLease}s into the address space of a leader's kernels. Mapping is slow, so each
 * owner's latest mappings are cached; but only a few, since the owner's pool cannot free mapped
 * memory. Memory that is not Busbar's is mapped for one call only, as its owner may free it at any
 * time afterwards. Not thread-safe.
 */
public final class LeaseMapper implements AutoCloseable {
  /** The address of what cannot be reached. */
  public static final long UNREACHABLE = -1;

  private static final Logger LOG = LoggerFactory.getLogger(LeaseMapper.class);
  private static final int MAPPINGS_PER_OWNER = 4;

  private record Mapping(int kind, long name, long address, long length, Runnable unmap) {
    boolean isForeign() {
      return kind == GpuLease.FOREIGN_EXPORT;
    }
  }

  private final CudaDriver driver;
  private final Map<Integer, Deque<Mapping>> byOwner = new HashMap<>();
  private final List<PooledBuffer> taken = new ArrayList<>();
  private boolean mapsExports = true;

  public LeaseMapper(CudaDriver driver) {
    this.driver = driver;
  }

  /** Returns the address of a lease of so many bytes. It holds until {@link #releaseLeases}. */
  public long reach(int owner, ByteBuffer lease, long bytes) throws IOException {
    int kind = lease.getInt(0);
    if (kind == GpuLease.IN_PROCESS) {
      return take(lease.getLong(GpuLease.NAME), bytes);
    } else if (kind != GpuLease.SEGMENT
        && kind != GpuLease.EXPORT
        && kind != GpuLease.FOREIGN_EXPORT) {
      return kind == GpuLease.EMPTY && bytes == 0 ? 0 : UNREACHABLE;
    }
    Mapping mapping = mappingOf(owner, lease);
    long offset = lease.getLong(GpuLease.OFFSET);
    if (mapping != null && (offset < 0 || bytes > mapping.length - offset)) {
      throw new IOException("rank " + owner + " has leased a range that is outside its memory.");
    }
    return mapping == null ? UNREACHABLE : mapping.address + offset;
  }

  /** Call it once no kernel can have the leases any more. */
  public void releaseLeases() {
    taken.forEach(PooledBuffer::close);
    taken.clear();
    for (Deque<Mapping> recent : byOwner.values()) {
      recent.stream().filter(Mapping::isForeign).forEach(mapping -> mapping.unmap.run());
      recent.removeIf(Mapping::isForeign);
    }
  }

  @Override
  public void close() {
    releaseLeases();
    byOwner.values().forEach(mappings -> mappings.forEach(mapping -> mapping.unmap.run()));
    byOwner.clear();
  }

  private long take(long name, long bytes) {
    PooledBuffer memory = GpuLease.take(name);
    if (memory == null) {
      return UNREACHABLE;
    }
    taken.add(memory);
    SharedSegment segment = memory.slab().segment();
    if (memory.length() < bytes) {
      return UNREACHABLE;
    } else if (memory.kind() == MemoryKind.DEVICE) {
      return memory.address();
    }
    boolean pinned = memory.kind() == MemoryKind.PINNED || (segment != null && segment.pin(driver));
    return pinned ? driver.devicePointerOf(memory.address()) : UNREACHABLE;
  }

  private @Nullable Mapping mappingOf(int owner, ByteBuffer lease) {
    int kind = lease.getInt(0);
    long name = lease.getLong(GpuLease.NAME);
    Deque<Mapping> recent = byOwner.computeIfAbsent(owner, same -> new ArrayDeque<>());
    for (Mapping known : recent) {
      if (known.kind == kind && known.name == name) {
        recent.remove(known);
        recent.addFirst(known);
        return known;
      }
    }
    if (recent.size() == MAPPINGS_PER_OWNER) {
      recent.removeLast().unmap.run();
    }
    Mapping mapping = kind == GpuLease.SEGMENT ? mapSegment(name) : mapExport(name, lease);
    if (mapping != null) {
      recent.addFirst(mapping);
    }
    return mapping;
  }

  private @Nullable Mapping mapSegment(long name) {
    SharedSegment segment = SharedSegment.map(name);
    if (segment == null) {
      return null;
    } else if (!segment.pin(driver)) {
      segment.unmap();
      return null;
    }
    long address = driver.devicePointerOf(segment.address());
    return new Mapping(GpuLease.SEGMENT, name, address, segment.length(), segment::unmap);
  }

  private @Nullable Mapping mapExport(long name, ByteBuffer lease) {
    SharedSegment marker = mapsExports ? SharedSegment.map(name) : null;
    if (marker == null) {
      return null;
    }
    byte[] handle = new byte[GpuLease.BYTES - GpuLease.HANDLE];
    lease.get(GpuLease.HANDLE, handle);
    try {
      long address = driver.map(handle);
      long length = lease.getLong(GpuLease.LENGTH);
      Runnable unmap =
          () -> {
            driver.unmap(address);
            marker.unmap();
          };
      return new Mapping(lease.getInt(0), name, address, length, unmap);
    } catch (CudaException e) {
      marker.unmap();
      LOG.warn("Ranks that share a GPU exchange messages, which is slower: {}.", e.getMessage());
      mapsExports = false;
      return null;
    }
  }
}
