package io.busbar.ml.internal.device;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.GpuEvent;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies between Java arrays and device memory through a pinned double buffer, in stream order. The
 * CPU fills one half while the GPU reads the other. Offsets are in bytes. Not thread-safe.
 */
final class PinnedStaging {
  /** Small enough to stay in the CPU's cache. */
  static final long BYTES = 2 << 20;

  private static final long HALF = BYTES / 2;
  private static final long ALIGNMENT = 256;

  private final GpuStream stream;
  private final PooledBuffer pinned;
  private final @Nullable GpuEvent[] lastUses = new GpuEvent[2];
  private int half;
  private long used;

  PinnedStaging(GpuStream stream, PooledBuffer pinned) {
    this.stream = stream;
    this.pinned = pinned;
  }

  /**
   * The caller may reuse the array when this returns, though the copy may not have reached the GPU.
   */
  void upload(Object array, long offset, long address, long bytes) {
    long from = checkedOffset(array, offset, bytes);
    for (long done = 0, step; done < bytes; done += step) {
      step = Math.min(bytes - done, freeBytes());
      long stage = take(step);
      RawMemory.copy(array, from + done, null, stage, step);
      lastUses[half] = stream.copy(stage, address + done, step);
    }
  }

  void download(long address, Object array, long offset, long bytes) {
    long to = checkedOffset(array, offset, bytes);
    for (long done = 0, step; done < bytes; done += step) {
      step = Math.min(bytes - done, freeBytes());
      long stage = take(step);
      stream.copy(address + done, stage, step).await();
      RawMemory.copy(null, stage, array, to + done, step);
    }
  }

  /**
   * Returns the free bytes of the current half. If it is full, this first switches halves, and
   * waits for the other's copies.
   */
  private long freeBytes() {
    if (used == HALF) {
      half = 1 - half;
      used = 0;
      GpuEvent last = lastUses[half];
      if (last != null) {
        last.await();
      }
    }
    return HALF - used;
  }

  private long take(long bytes) {
    long address = pinned.address() + half * HALF + used;
    used += (bytes + ALIGNMENT - 1) & -ALIGNMENT;
    return address;
  }

  private static long checkedOffset(Object array, long offset, long bytes) {
    return RawMemory.baseOf(array)
        + Objects.checkFromIndexSize(offset, bytes, RawMemory.bytesOf(array));
  }
}
