package io.busbar.memory.internal.pool;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Cuts buffers of one memory kind out of large slabs, so that memory is allocated and registered
 * once, never per message. Thread-safe.
 */
public final class BufferPool implements AutoCloseable {
  /** Buffers start at multiples of this within a slab: enough for any vector load. */
  private static final long ALIGNMENT = 64;

  private static final boolean TRACE_LEAKS = Boolean.getBoolean("busbar.traceLeaks");

  private final SlabSource source;
  private final long slabBytes;
  private final long limitBytes;
  private final List<Slab> slabs = new ArrayList<>();

  /** Held while a slab is allocated or freed. Lock order: this first, then the pool's monitor. */
  private final Object growthLock = new Object();

  private final Map<Allocation, Throwable> allocationSites = new HashMap<>();
  private final Allocation.Owner owner = this::release;
  private volatile BooleanSupplier spillCallback = () -> false;
  private long reservedBytes;
  private long usedBytes;
  private boolean closed;

  /** A buffer larger than {@code slabBytes} gets a slab of its own. */
  public BufferPool(SlabSource source, long slabBytes, long limitBytes) {
    this.source = source;
    this.slabBytes = Math.min(slabBytes, limitBytes);
    this.limitBytes = limitBytes;
  }

  /** Returns a buffer with undefined content, or throws an error that gives the sizes. */
  public PooledBuffer allocate(long bytes) {
    PooledBuffer buffer = tryAllocate(bytes);
    if (buffer == null) {
      throw new IllegalStateException(
          String.format(
              Locale.ROOT,
              "Cannot allocate %,d bytes of %s memory: Busbar holds %,d, of which %,d are in use%s."
                  + " Close buffers that are no longer needed, or give the executor more memory.",
              bytes,
              source.kind(),
              reservedBytes(),
              usedBytes(),
              limitBytes == Long.MAX_VALUE
                  ? ""
                  : String.format(Locale.ROOT, ", and its limit is %,d", limitBytes)));
    }
    return buffer;
  }

  /** Returns a buffer with undefined content, or null if the limit or the source refuses. */
  public @Nullable PooledBuffer tryAllocate(long bytes) {
    if (bytes < 0 || bytes > Long.MAX_VALUE / 2) {
      throw new IllegalArgumentException("A buffer cannot have " + bytes + " bytes.");
    }
    // An empty buffer still gets an address of its own, because a NIC requires a valid one.
    long rounded = Math.max(ALIGNMENT, (bytes + ALIGNMENT - 1) & -ALIGNMENT);
    Allocation allocation;
    do {
      allocation = allocateFromSlabs(rounded);
      if (allocation == null) {
        allocation = allocateOrGrow(rounded);
      }
    } while (allocation == null && rounded <= limitBytes && spillCallback.getAsBoolean());
    return allocation == null ? null : new PooledBuffer(allocation, allocation.address(), bytes);
  }

  private synchronized @Nullable Allocation allocateFromSlabs(long bytes) {
    if (closed) {
      throw new IllegalStateException("Busbar has stopped, so it cannot allocate memory.");
    }
    for (Slab slab : slabs) {
      long offset = slab.take(bytes);
      if (offset >= 0) {
        return track(slab, offset, bytes);
      }
    }
    return null;
  }

  /**
   * Allocates a new slab, one thread at a time. A slab that another thread is allocating or freeing
   * counts against the limit but has no usable room. So a thread waits for its turn, and then
   * checks again for room that has appeared meanwhile.
   */
  private @Nullable Allocation allocateOrGrow(long bytes) {
    synchronized (growthLock) {
      Allocation allocation = allocateFromSlabs(bytes);
      if (allocation == null) {
        trim();
        allocation = grow(bytes);
      }
      return allocation != null ? allocation : allocateFromSlabs(bytes);
    }
  }

  /**
   * Adds a slab. It calls the source outside the monitor, because a source may block on Spark or
   * CUDA.
   */
  private @Nullable Allocation grow(long bytes) {
    long length;
    synchronized (this) {
      length = Math.max(bytes, Math.min(slabBytes, limitBytes - reservedBytes));
      if (length > limitBytes - reservedBytes) {
        return null;
      }
      reservedBytes += length;
    }
    long address = 0;
    try {
      address = source.allocate(length);
    } finally {
      if (address == 0) {
        synchronized (this) {
          reservedBytes -= length;
        }
      }
    }
    if (address == 0) {
      return null;
    }
    synchronized (this) {
      Slab slab = new Slab(source, address, length);
      slabs.add(slab);
      return track(slab, slab.take(bytes), bytes);
    }
  }

  private Allocation track(Slab slab, long offset, long bytes) {
    Allocation allocation = new Allocation(owner, slab, offset, bytes);
    usedBytes += bytes;
    if (TRACE_LEAKS) {
      allocationSites.put(allocation, new Throwable("Leaked " + bytes + " bytes, allocated here"));
    }
    return allocation;
  }

  private void release(Allocation allocation, long offset, long bytes) {
    synchronized (this) {
      allocation.slab().give(offset, bytes);
      usedBytes -= bytes;
      if (TRACE_LEAKS) {
        allocationSites.remove(allocation);
      }
      if (!closed) {
        return;
      }
    }
    trim();
  }

  /**
   * Sets the callback that runs when the pool is full. The callback closes some buffer and returns
   * true, after which the allocation is retried, or returns false.
   */
  public void setSpillCallback(BooleanSupplier spill) {
    spillCallback = spill;
  }

  public long limitBytes() {
    return limitBytes;
  }

  /** Frees every slab that holds no buffer. */
  public void trim() {
    synchronized (growthLock) {
      List<Slab> unused;
      synchronized (this) {
        unused = slabs.stream().filter(Slab::isUnused).toList();
        slabs.removeAll(unused);
        reservedBytes -= unused.stream().mapToLong(Slab::length).sum();
      }
      unused.forEach(Slab::destroy);
    }
  }

  /** Returns the bytes in open buffers. */
  public synchronized long usedBytes() {
    return usedBytes;
  }

  /** Returns the bytes in slabs. */
  public synchronized long reservedBytes() {
    return reservedBytes;
  }

  /** Returns where each open buffer was allocated; empty without -Dbusbar.traceLeaks=true. */
  public synchronized List<Throwable> leaks() {
    return List.copyOf(allocationSites.values());
  }

  /** Frees the slabs. One that still holds buffers lives until they are closed. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    trim();
  }
}
