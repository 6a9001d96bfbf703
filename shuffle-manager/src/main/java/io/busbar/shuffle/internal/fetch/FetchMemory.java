package io.busbar.shuffle.internal.fetch;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Accounts for the memory that an executor's readers hold in replies. Each reader has an allowance
 * of its own, so none waits for another, and may borrow up to an equal share of a common pool.
 * Thread-safe.
 */
public final class FetchMemory {
  private final long sharedBytes;
  private final AtomicLong freeBytes;
  private final AtomicInteger readers = new AtomicInteger();

  public FetchMemory(long sharedBytes) {
    this.sharedBytes = sharedBytes;
    freeBytes = new AtomicLong(sharedBytes);
  }

  /** Opens a reader's account, which holds at most {@code maxBytes} apart from its reserve. */
  Account openAccount(long ownBytes, long maxBytes) {
    readers.incrementAndGet();
    return new Account(ownBytes, maxBytes);
  }

  /** The memory of one reader. Used by one thread. */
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
          || (toBorrow > 0
              && freeBytes.getAndUpdate(free -> free >= toBorrow ? free - toBorrow : free)
                  < toBorrow)) {
        return false;
      }
      borrowedBytes += toBorrow;
      heldBytes += bytes;
      return true;
    }

    /**
     * Acquires memory from the reserve that a reader has in addition to its allowance. This always
     * succeeds: the caller must stay within {@link FetchLimits#RESERVED_REPLIES}.
     */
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
