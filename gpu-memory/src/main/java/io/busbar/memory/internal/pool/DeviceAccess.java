package io.busbar.memory.internal.pool;

import org.jspecify.annotations.Nullable;

/** What a pinned or device buffer needs of its GPU. Every copy is complete when it returns. */
public interface DeviceAccess {
  /** Work in one of the GPU's streams. Waiting for it throws if it has failed. */
  interface Work {
    boolean isFinished();

    /** Waits for it, within the GPU's deadline. */
    void await();

    /** Makes later work on a stream wait for it, without holding up the CPU. */
    void precede(long stream);
  }

  /** Returns the work that is now in a stream of the user's. */
  Work markForeign(long stream);

  /** Readies copies from another GPU of this process, so that they need not cross the host. */
  void reach(DeviceAccess peer);

  /** Copies from an address that the GPU can read. */
  void copy(long from, PooledBuffer target, long offset, long bytes);

  /** Copies from an array, or from a host address if {@code base} is null. */
  void upload(@Nullable Object base, long from, PooledBuffer target, long offset, long bytes);

  /** The reverse of {@link #upload}. */
  void download(long from, @Nullable Object base, long to, long bytes);
}
