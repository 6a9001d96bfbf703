package io.busbar.shuffle.internal.fetch;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory for replies that an executor's readers lend each other. Each has some of its own, so
 * none waits for another, and borrows up to an equal share of the rest. Thread-safe.
 */
public final class FetchMemory {
  private final long sharedBytes;
  private final AtomicLong freeBytes;
  private final AtomicInteger readers = new AtomicInteger();

  public FetchMemory(long sharedBytes) {
    this.sharedBytes = sharedBytes;
    freeBytes = new AtomicLong(sharedBytes);
  }

  /** Opens a reader's account, which holds at most {@code maxBytes} unless it is overdrawn. */
  Account openAccount(long ownBytes, long maxBytes) {
    readers.incrementAndGet();
    return new Account(ownBytes, maxBytes);
  }

  /** Used by one thread. */
  final class Account {
    private final long ownBytes;
    private final long maxBytes;
    private long heldBytes;
    private long borrowedBytes;
    private boolean closed;

    private Account(long ownBytes, long maxBytes) {
      this.ownBytes = ownBytes;
      this.maxBytes = maxBytes;
    }

    /** Returns the most that this reader may hold now. */
    long limitBytes() {
      return Math.min(maxBytes, ownBytes + sharedBytes / Math.max(1, readers.get()));
    }

    boolean tryAcquire(long bytes) {
      long toBorrow = Math.max(0, heldBytes + bytes - ownBytes - borrowedBytes);
      if (heldBytes + bytes > limitBytes()
          || freeBytes.getAndUpdate(free -> free >= toBorrow ? free - toBorrow : free) < toBorrow) {
        return false;
      }
      borrowedBytes += toBorrow;
      heldBytes += bytes;
      return true;
    }

    /** Takes from the reserve that a reader has beside its own bytes. The caller keeps to that. */
    void acquireFromReserve(long bytes) {
      heldBytes += bytes;
    }

    void release(long bytes) {
      heldBytes -= bytes;
      long repaid = borrowedBytes - Math.max(0, heldBytes - ownBytes);
      if (repaid > 0) {
        borrowedBytes -= repaid;
        freeBytes.addAndGet(repaid);
      }
    }

    void close() {
      if (!closed) {
        closed = true;
        release(heldBytes);
        readers.decrementAndGet();
      }
    }
  }
}
