package io.busbar.memory.internal.pool;

/** Locks host memory, so that a GPU can copy it by itself. */
public interface PageLocker {
  /** Returns whether it could. */
  boolean pin(long address, long bytes);

  void unpin(long address);
}
