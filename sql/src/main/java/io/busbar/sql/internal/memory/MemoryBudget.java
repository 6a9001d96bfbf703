package io.busbar.sql.internal.memory;

/** The account from which a data structure takes its heap memory. */
public interface MemoryBudget {
  /** Reserves all of the bytes, or returns false and reserves none. */
  boolean acquire(long bytes);

  void release(long bytes);

  void releaseAll();
}
