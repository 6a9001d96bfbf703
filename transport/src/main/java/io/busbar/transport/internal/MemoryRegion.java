package io.busbar.transport.internal;

import java.util.Objects;

/**
 * Host memory that one peer may write to with {@link Mailbox#putAndSignal}, like an MPI window. Any
 * aligned long in it can serve as a signal, which tells the owner that a put's bytes have arrived.
 * A signal must start as zero.
 */
public interface MemoryRegion extends AutoCloseable {
  int NUMBER_BITS = 22;

  /** Returns the key by which a peer names the region that a mailbox has exposed under a number. */
  static long key(long mailbox, int number) {
    return mailbox << NUMBER_BITS | Objects.checkIndex(number, 1 << NUMBER_BITS);
  }

  long key();

  /** Returns a signal's value. The caller must hold a reference to the region's memory. */
  long signal(long offset);

  /**
   * Spins briefly until a signal reaches a value, and returns whether it has. This has lower
   * latency than {@link #whenSignalled}. Only one thread may call it at a time, and it must hold a
   * reference to the memory.
   */
  boolean pollSignal(long offset, long value);

  /** Returns a transfer that is done once a signal has reached a value, or the peer has failed. */
  Transfer whenSignalled(long offset, long value);

  /** Ends the peer's access. The memory is not reused before the peer has confirmed that. */
  @Override
  void close();
}
