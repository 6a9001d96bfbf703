package io.busbar.memory.internal.pool;

import io.busbar.memory.MemoryKind;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One large allocation of a pool: the unit that a transport registers. */
public final class Slab {
  /** A transport's registration of a slab. It is closed just before the slab is freed. */
  public interface Registration {
    /** Returns whether the slab must not be freed, even if it holds no buffer. */
    default boolean isInUse() {
      return false;
    }

    void close();
  }

  private final SlabSource source;
  private final long address;
  private final long length;
  private final @Nullable SharedSegment segment;
  private final Map<Object, Registration> registrations = new ConcurrentHashMap<>();

  /** Offset to length of each free range. Guarded by the pool. */
  private final TreeMap<Long, Long> free = new TreeMap<>();

  private long freeBytes;
  private volatile boolean refusedByNic;

  public Slab(SlabSource source, long address, long length) {
    this.source = source;
    this.address = address;
    this.length = length;
    segment = source.segmentAt(address);
    give(0, length);
  }

  public MemoryKind kind() {
    return source.kind();
  }

  public long address() {
    return address;
  }

  public long length() {
    return length;
  }

  public @Nullable DeviceAccess device() {
    return source.device();
  }

  /** Returns false for device memory that neither CUDA IPC nor a NIC can access. */
  public boolean isShareable() {
    return source.isShareable();
  }

  /**
   * Records that a NIC cannot register this slab, for example because it is larger than the GPU's
   * BAR1.
   */
  public void markRefusedByNic() {
    refusedByNic = true;
  }

  public boolean isRefusedByNic() {
    return refusedByNic;
  }

  /**
   * Returns whether another library owns the memory, and may free it as soon as the call into
   * Busbar has ended.
   */
  public boolean isForeign() {
    return source.isForeign();
  }

  /** Returns the shared memory that this slab lies in, if other processes can map it. */
  public @Nullable SharedSegment segment() {
    return segment;
  }

  /** Returns the registration of {@code owner}, which {@code register} makes on first use. */
  public Registration registration(Object owner, Function<Slab, Registration> register) {
    Registration known = registrations.get(owner);
    return known != null ? known : registrations.computeIfAbsent(owner, o -> register.apply(this));
  }

  /** Takes the lowest free range that fits, and returns its offset, or -1. */
  long take(long bytes) {
    if (bytes > freeBytes) {
      return -1;
    }
    for (var range = free.firstEntry(); range != null; range = free.higherEntry(range.getKey())) {
      if (range.getValue() >= bytes) {
        free.remove(range.getKey());
        if (range.getValue() > bytes) {
          free.put(range.getKey() + bytes, range.getValue() - bytes);
        }
        freeBytes -= bytes;
        return range.getKey();
      }
    }
    return -1;
  }

  /** Frees a range, and joins it to its free neighbours. */
  void give(long offset, long bytes) {
    freeBytes += bytes;
    Long after = free.remove(offset + bytes);
    long end = offset + bytes + (after == null ? 0 : after);
    Map.Entry<Long, Long> before = free.floorEntry(offset);
    long start =
        before != null && before.getKey() + before.getValue() == offset ? before.getKey() : offset;
    free.put(start, end - start);
  }

  boolean isUnused() {
    return freeBytes == length && registrations.values().stream().noneMatch(Registration::isInUse);
  }

  public void destroy() {
    registrations.values().forEach(Registration::close);
    source.free(address, length);
  }
}
