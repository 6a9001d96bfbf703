package io.busbar.memory.internal.cuda;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.Allocation;
import io.busbar.memory.internal.pool.DeviceAccess;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.Slab;
import io.busbar.memory.internal.pool.SlabSource;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Wraps device memory that Busbar does not own, such as RMM's, as buffers. Each CUDA allocation
 * becomes a {@link Slab}, which is cached so that a transport registers it only once. Thread-safe.
 *
 * <p>The owner may free its memory without telling Busbar, and later get the same address again. So
 * the cache is keyed by CUDA's buffer id, which is never reused.
 */
final class ForeignMemory {
  private static final int MAX_CACHED = 64;

  private final Gpu gpu;
  private final Map<Long, CachedSlab> byId = new LinkedHashMap<>(16, 0.75f, true);

  ForeignMemory(Gpu gpu) {
    this.gpu = gpu;
  }

  PooledBuffer wrap(long address, long bytes, Runnable onRelease) {
    CudaDriver.DeviceAllocation found = gpu.driver().allocationAt(address);
    if (found == null
        || bytes < 0
        || (found.shareable() && bytes > found.start() + found.bytes() - address)) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "The %,d bytes at 0x%x are not memory of this executor's GPU.",
              bytes,
              address));
    }
    // Memory that cannot be shared is never registered, so caching its slab gains nothing.
    if (!found.shareable()) {
      Slab slab = new Slab(new Source(false), address, bytes);
      return new PooledBuffer(
          new Allocation((allocation, offset, length) -> onRelease.run(), slab, 0, bytes),
          address,
          bytes);
    }
    CachedSlab cached = acquire(found);
    Allocation.Owner owner =
        (allocation, offset, length) -> {
          synchronized (this) {
            cached.users--;
          }
          onRelease.run();
        };
    return new PooledBuffer(
        new Allocation(owner, cached.slab, address - found.start(), bytes), address, bytes);
  }

  synchronized void close() {
    evict(cached -> true);
  }

  private synchronized CachedSlab acquire(CudaDriver.DeviceAllocation found) {
    CachedSlab cached = byId.get(found.id());
    if (cached == null) {
      evict(
          old ->
              byId.size() >= MAX_CACHED
                  || (old.slab.address() < found.start() + found.bytes()
                      && found.start() < old.slab.address() + old.slab.length()));
      cached = new CachedSlab(new Slab(new Source(true), found.start(), found.bytes()));
      byId.put(found.id(), cached);
    }
    cached.users++;
    return cached;
  }

  /** Evicts the unused slabs that match, visiting the least recently used first. */
  private void evict(Predicate<CachedSlab> unwanted) {
    for (Iterator<CachedSlab> all = byId.values().iterator(); all.hasNext(); ) {
      CachedSlab cached = all.next();
      if (cached.users == 0 && unwanted.test(cached)) {
        all.remove();
        cached.slab.destroy();
      }
    }
  }

  private static final class CachedSlab {
    final Slab slab;
    int users;

    CachedSlab(Slab slab) {
      this.slab = slab;
    }
  }

  private final class Source implements SlabSource {
    private final boolean shareable;

    Source(boolean shareable) {
      this.shareable = shareable;
    }

    @Override
    public MemoryKind kind() {
      return MemoryKind.DEVICE;
    }

    @Override
    public long allocate(long bytes) {
      return 0;
    }

    @Override
    public void free(long address, long bytes) {}

    @Override
    public DeviceAccess device() {
      return gpu;
    }

    @Override
    public boolean isShareable() {
      return shareable;
    }

    @Override
    public boolean isForeign() {
      return true;
    }
  }
}
