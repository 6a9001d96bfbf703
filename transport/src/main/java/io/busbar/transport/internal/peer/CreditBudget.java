package io.busbar.transport.internal.peer;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The process-wide budget from which each peer's credit window is granted. It bounds the memory
 * held by unexpected messages, however many peers there are. Thread-safe.
 */
public final class CreditBudget {
  /** The sum of all peers' windows. */
  public static final long BYTES = 64 << 20;

  /**
   * The first peer's window. Later windows shrink with the remaining budget, so that every peer
   * gets some.
   */
  public static final int MAX_WINDOW_BYTES = 1 << 20;

  /**
   * The cap on held messages. It is twice the budget, to allow for rendezvous offers and for
   * messages from connections that have since broken.
   */
  private static final long MAX_HELD_BYTES = 2 * BYTES;

  private final AtomicLong heldBytes = new AtomicLong();
  private long freeBytes = BYTES;

  synchronized long grant() {
    long window = freeBytes * freeBytes / BYTES * MAX_WINDOW_BYTES / BYTES;
    freeBytes -= window;
    return window;
  }

  synchronized void takeBack(long window) {
    freeBytes += window;
  }

  /** Adds a held message's cost, and returns whether the total is within the cap. */
  boolean hold(long bytes) {
    return heldBytes.addAndGet(bytes) <= MAX_HELD_BYTES;
  }

  void release(long bytes) {
    heldBytes.addAndGet(-bytes);
  }
}
