package io.busbar.memory.internal.pool;

import org.jspecify.annotations.Nullable;

/**
 * The GPU operations that a pinned or device buffer needs. The interface keeps this package
 * independent of CUDA. Every copy is complete when it returns.
 */
public interface DeviceAccess {
  /** Work that has been queued on a CUDA stream. Waiting for it throws if it has failed. */
  interface Work {
    boolean isFinished();

    /** Blocks until the work has finished, or throws after the GPU's timeout. */
    void await();

    /** Makes later work on a stream wait for this work, without blocking the CPU. */
    void orderBefore(long stream);
  }

  /** Records an event on a user's stream, which stands for the work queued there so far. */
  Work recordOnUserStream(long stream);

  /** Enables peer access to another GPU of this process, so that copies from it bypass the host. */
  void enablePeerAccess(DeviceAccess peer);

  /** Copies from an address that the GPU can read. */
  void copy(long from, PooledBuffer target, long offset, long bytes);

  /** Copies from an array, or from a host address if {@code base} is null. */
  void upload(@Nullable Object base, long from, PooledBuffer target, long offset, long bytes);

  /** The reverse of {@link #upload}. */
  void download(long from, @Nullable Object base, long to, long bytes);
}
