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
 * Gives buffers on device memory that others own, such as RMM. Each of their allocations becomes a
 * slab, which is remembered so that a transport registers it once. Thread-safe.
 *
 * <p>An owner may free its memory unseen, and get the same address again. So slabs are known by
 * CUDA's id of the allocation, which is never reused.
 */
final class ForeignMemory {
  private static final int MAX_REMEMBERED = 64;

  private final Gpu gpu;
  private final Map<Long, Known> byId = new LinkedHashMap<>(16, 0.75f, true);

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
    if (!found.shareable()) { // It is never registered, so nothing is worth remembering.
      Slab slab = new Slab(new Source(false), address, bytes);
      return new PooledBuffer(
          new Allocation((allocation, offset, length) -> onRelease.run(), slab, 0, bytes),
          address,
          bytes);
    }
    Known known = take(found);
    Allocation.Owner owner =
        (allocation, offset, length) -> {
          synchronized (this) {
            known.users--;
          }
          onRelease.run();
        };
    return new PooledBuffer(
        new Allocation(owner, known.slab, address - found.start(), bytes), address, bytes);
  }

  synchronized void close() {
    forget(known -> true);
  }

  private synchronized Known take(CudaDriver.DeviceAllocation found) {
    Known known = byId.get(found.id());
    if (known == null) {
      forget(
          old ->
              byId.size() >= MAX_REMEMBERED
                  || (old.slab.address() < found.start() + found.bytes()
                      && found.start() < old.slab.address() + old.slab.length()));
      known = new Known(new Slab(new Source(true), found.start(), found.bytes()));
      byId.put(found.id(), known);
    }
    known.users++;
    return known;
  }

  /** Goes from the least recently used. */
  private void forget(Predicate<Known> unwanted) {
    for (Iterator<Known> all = byId.values().iterator(); all.hasNext(); ) {
      Known known = all.next();
      if (known.users == 0 && unwanted.test(known)) {
        all.remove();
        known.slab.destroy();
      }
    }
  }

  private static final class Known {
    final Slab slab;
    int users;

    Known(Slab slab) {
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
