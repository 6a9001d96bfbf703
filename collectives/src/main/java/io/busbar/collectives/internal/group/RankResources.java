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

  CallListener observer();

  RankEndpoint openPort();

  /** Counts bytes that have gone through pipes. */
  void countSharedMemory(long inExecutor, long betweenExecutors);

  /** Counts bytes that another rank's kernel has worked on. */
  void countLeased(long bytes);

  Codec newCodec();

  boolean hasGpu();

  /** Throws an error that says why, if there is none. */
  Gpu gpu();

  /** Throws an error that says why, if there is no such memory. */
  BufferPool poolOf(MemoryKind kind);

  /** Returns memory to work on beside a user's. For a GPU that is full, it is pinned. */
  default PooledBuffer scratch(boolean onDevice, long bytes) {
    PooledBuffer found = onDevice ? poolOf(MemoryKind.DEVICE).tryAllocate(bytes) : null;
    return found != null
        ? found
        : poolOf(onDevice ? MemoryKind.PINNED : MemoryKind.HOST).allocate(bytes);
  }
}
