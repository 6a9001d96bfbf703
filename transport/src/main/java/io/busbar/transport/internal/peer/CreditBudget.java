package io.busbar.transport.internal.peer;

import java.util.concurrent.atomic.AtomicLong;

/** Bounds the unclaimed messages that a process holds, however many peers it has. Thread-safe. */
public final class CreditBudget {
  /** For all peers' windows together. */
  public static final long BYTES = 64 << 20;

  /** The first peer's window. Later ones shrink with what is left, so that each gets some. */
  public static final int MAX_WINDOW_BYTES = 1 << 20;

  /** As much again, for offers and for what came over connections that have since broken. */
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

  /** Counts a message, and returns whether there is room for it. */
  boolean hold(long bytes) {
    return heldBytes.addAndGet(bytes) <= MAX_HELD_BYTES;
  }

  void unhold(long bytes) {
    heldBytes.addAndGet(-bytes);
  }
}
