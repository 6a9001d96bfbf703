package io.busbar.memory.internal.pool;

import io.busbar.memory.internal.NativeBindings;
import io.busbar.memory.internal.RawMemory;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A System V shared memory segment, which other processes of the same user and host can map by its
 * {@link #name}. It has no file, and the kernel frees it with its last mapping, so a killed process
 * leaves nothing behind.
 *
 * <p>One page precedes the data:
 *
 * <pre>
 *  0  cookie       random and part of the name, because the kernel reuses segment ids
 *  4  abandoned    1 once the owner has freed the segment
 * 64  generations  an int for each reader, which the owner increments to revoke its leases
 * </pre>
 */
public final class SharedSegment {
  /** The number of generation counters. Further readers share counters. */
  public static final int GENERATIONS = 512;

  private static final int PREFIX_BYTES = 4096;
  private static final int COOKIE = 0;
  private static final int ABANDONED = 4;
  private static final int FIRST_GENERATION = 64;

  private static final int IPC_PRIVATE = 0;
  private static final int IPC_RMID = 0;
  private static final int IPC_STAT = 2;
  private static final int OWNER_ONLY = 0600;
  private static final int MADV_DONTNEED = 4;

  /** When a page is read, Linux maps this much around it (fault-around). */
  private static final long FAULT_AROUND_BYTES = 64 << 10;

  /** The size of {@code struct shmid_ds} in longs, and the indices of shm_segsz and shm_nattch. */
  private static final int STATUS_LONGS = 14;

  private static final int STATUS_SIZE = 6;
  private static final int STATUS_MAPPINGS = 11;

  private final long name;
  private final long base;
  private final long length;

  private @Nullable PageLocker pinnedFor;
  private boolean triedToPin;

  private SharedSegment(long name, long base, long length) {
    this.name = name;
    this.base = base;
    this.length = length;
  }

  /** Returns a new segment of zeros, or null if the kernel refuses. */
  public static @Nullable SharedSegment create(long bytes) {
    int id =
        System.getProperty("os.name").equals("Linux")
            ? LibC.shmget(IPC_PRIVATE, PREFIX_BYTES + bytes, OWNER_ONLY)
            : -1;
    if (id < 0) {
      return null;
    }
    long base = LibC.shmat(id, 0, 0);
    // On Linux, a segment marked for removal can still be attached while it has a mapping.
    LibC.shmctl(id, IPC_RMID, null);
    if (base == -1) {
      return null;
    }
    int cookie = ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE);
    RawMemory.UNSAFE.putIntVolatile(null, base + COOKIE, cookie);
    return new SharedSegment((long) cookie << 32 | id, base, bytes);
  }

  /** Maps the segment of that {@link #name}, or returns null if it is gone or not this user's. */
  public static @Nullable SharedSegment map(long name) {
    int id = (int) name;
    long base = LibC.shmat(id, 0, 0);
    if (base == -1) {
      return null;
    }
    long[] status = new long[STATUS_LONGS];
    if (LibC.shmctl(id, IPC_STAT, status) != 0
        || status[STATUS_SIZE] < PREFIX_BYTES
        || RawMemory.UNSAFE.getIntVolatile(null, base + COOKIE) != (int) (name >>> 32)) {
      LibC.shmdt(base);
      return null;
    }
    return new SharedSegment(name, base, status[STATUS_SIZE] - PREFIX_BYTES);
  }

  /**
   * Maps a segment that a Python worker has created, and takes over the owner's role. {@code
   * busbar._memory} writes the same prefix.
   */
  static @Nullable SharedSegment adopt(long name) {
    SharedSegment segment = map(name);
    if (segment != null) {
      RawMemory.UNSAFE.putIntVolatile(null, segment.base + ABANDONED, 0);
    }
    return segment;
  }

  /**
   * Returns the cookie and the segment id, which another process passes to {@link #map}. Never 0.
   */
  public long name() {
    return name;
  }

  public long address() {
    return base + PREFIX_BYTES;
  }

  public long length() {
    return length;
  }

  /**
   * Returns a reader's generation. A fence orders this load after the thread's earlier reads of the
   * data.
   */
  public int generation(int reader) {
    VarHandle.acquireFence();
    return RawMemory.UNSAFE.getIntVolatile(null, generationOf(reader));
  }

  /**
   * Increments a reader's generation, which tells the reader that its leased ranges may have been
   * overwritten.
   */
  public void revoke(int reader) {
    RawMemory.UNSAFE.getAndAddInt(null, generationOf(reader), 1);
  }

  /**
   * Removes the pages around a range from this process's resident set, which YARN would count
   * against its container. The pages stay in the segment, and are mapped again when they are
   * touched.
   */
  public void dropFromResidentSet(long address, long bytes) {
    long start = Math.max(address(), address & -FAULT_AROUND_BYTES);
    long end = Math.min(address() + length, ((address + bytes - 1) | (FAULT_AROUND_BYTES - 1)) + 1);
    LibC.madvise(start, end - start, MADV_DONTNEED);
  }

  /** Returns whether the segment has another mapping besides this one. A dead process has none. */
  public boolean isMappedElsewhere() {
    long[] status = new long[STATUS_LONGS];
    return LibC.shmctl((int) name, IPC_STAT, status) == 0 && status[STATUS_MAPPINGS] > 1;
  }

  /** Returns whether the owner has freed it, so that only other mappings keep it alive. */
  public boolean isAbandoned() {
    return RawMemory.UNSAFE.getIntVolatile(null, base + ABANDONED) != 0;
  }

  /**
   * Pins this mapping for DMA by a GPU until it is unmapped, and returns whether it is pinned. Only
   * the first call tries.
   */
  public synchronized boolean pin(PageLocker driver) {
    if (!triedToPin && driver.pin(address(), length)) {
      pinnedFor = driver;
    }
    triedToPin = true;
    return pinnedFor != null;
  }

  public synchronized void unmap() {
    try {
      if (pinnedFor != null) {
        pinnedFor.unpin(address());
      }
      LibC.shmdt(base);
    } catch (RuntimeException gpuHasFailed) {
      // Keep the mapping: CUDA still has the range registered, so its addresses must not be
      // reused.
    }
  }

  /** Marks the segment as freed, and unmaps it. Only the owner calls this. */
  public void abandon() {
    RawMemory.UNSAFE.putIntVolatile(null, base + ABANDONED, 1);
    unmap();
  }

  private long generationOf(int reader) {
    return base + FIRST_GENERATION + (long) Objects.checkIndex(reader, GENERATIONS) * Integer.BYTES;
  }

  private static final class LibC {
    static {
      NativeBindings.bind(LibC.class, "c");
    }

    static native int shmget(int key, long bytes, int flags);

    static native long shmat(int id, long address, int flags);

    static native int shmdt(long address);

    static native int madvise(long address, long bytes, int advice);

    static native int shmctl(int id, int command, long @Nullable [] status);
  }
}
