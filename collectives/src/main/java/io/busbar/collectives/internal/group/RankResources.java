package io.busbar.collectives.internal.group;

import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import org.jspecify.annotations.Nullable;

/** What a communicator gets from its executor. Thread-safe. */
public interface RankResources {
  /** Turns objects into bytes and back, on one thread at a time. */
  interface Codec {
    byte[] encode(@Nullable Object value);

    Object decode(byte[] bytes);
  }

  Tuning tuning();

  CallListener listener();

  RankEndpoint openEndpoint();

  /** Counts bytes that have gone through ring buffers. */
  void countSharedMemory(long inExecutor, long betweenExecutors);

  /** Counts bytes that this rank has written to its own sockets. */
  void countPolled(long bytes);

  /** Counts bytes that this rank has leased to another rank's kernel. */
  void countLeased(long bytes);

  Codec newCodec();

  boolean hasGpu();

  /** Throws an error that says why, if there is none. */
  Gpu gpu();

  /** Throws an error that says why, if there is no such memory. */
  BufferPool poolOf(MemoryKind kind);

  /**
   * Allocates a temporary buffer. If device memory is wanted and the GPU is full, it is pinned host
   * memory.
   */
  default PooledBuffer scratch(boolean onDevice, long bytes) {
    PooledBuffer found = onDevice ? poolOf(MemoryKind.DEVICE).tryAllocate(bytes) : null;
    return found != null
        ? found
        : poolOf(onDevice ? MemoryKind.PINNED : MemoryKind.HOST).allocate(bytes);
  }
}
