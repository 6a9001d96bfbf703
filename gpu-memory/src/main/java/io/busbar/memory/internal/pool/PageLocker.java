package io.busbar.memory.internal.pool;

/** Page-locks (pins) host memory, so that a GPU can access it by DMA. */
public interface PageLocker {
  /** Returns whether the range is now pinned. */
  boolean pin(long address, long bytes);

  void unpin(long address);
}
