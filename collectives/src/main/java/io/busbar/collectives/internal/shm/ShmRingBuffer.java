package io.busbar.collectives.internal.shm;

import io.busbar.memory.internal.RawMemory;

/**
 * One end of a single-producer, single-consumer ring buffer in shared memory. It takes no lock and
 * no system call. Not thread-safe.
 *
 * <pre>
 * ring:  | frames read (8) | unused (120) | slot 0 | slot 1 | ... | slot 7 |
 * slot:  | frame number (5), payload bytes (3) | label (16) | a payload of up to 40 bytes |
 *        | a larger payload, from the next cache line on ...                              |
 * </pre>
 *
 * <p>The writer sets a slot's first word last, and the reader polls it. So a small message costs
 * one cache line. The writer looks at the reader's count only when it knows of no free slot.
 */
public final class ShmRingBuffer {
  private static final int SLOTS = 8;
  private static final int LINE = 64;

  /** Processors fetch lines in pairs, so the reader's count has two to itself. */
  private static final int FIRST_SLOT = 2 * LINE;

  private static final int LABEL = 8;
  private static final int SMALL_PAYLOAD = 24;
  private static final int LENGTH_BITS = 24;

  private final long address;
  private final int payloadBytes;

  /** How many frames this end has written, or read. */
  private long frames;

  private long writable = SLOTS;

  /** Takes memory that starts as zeros. */
  ShmRingBuffer(long address, int payloadBytes) {
    this.address = address;
    this.payloadBytes = payloadBytes;
  }

  static long bytes(int payloadBytes) {
    return FIRST_SLOT + SLOTS * slotBytes(payloadBytes);
  }

  /** Returns the largest payload of a frame in a ring buffer of at most so many bytes. */
  static int payloadBytesWithin(long bytes) {
    return (int) Long.highestOneBit((bytes - FIRST_SLOT) / SLOTS - 2 * LINE);
  }

  private static long slotBytes(int payloadBytes) {
    return 2L * LINE + Math.max(payloadBytes, 2 * LINE);
  }

  /** Returns the largest payload of a frame, which is a power of two. */
  public int payloadBytes() {
    return payloadBytes;
  }

  /** Returns where the payload of the current frame lies. */
  public long payload(long bytes) {
    return slot() + (bytes <= LINE - SMALL_PAYLOAD ? SMALL_PAYLOAD : LINE);
  }

  public boolean hasRoom() {
    if (frames == writable) {
      writable = RawMemory.getVolatile(address) + SLOTS;
    }
    return frames < writable;
  }

  /** Hands the current frame to the reader, once its payload has been written. */
  public void publish(long labelFirst, long labelSecond, long bytes) {
    long slot = slot();
    RawMemory.putLong(slot + LABEL, labelFirst);
    RawMemory.putLong(slot + LABEL + Long.BYTES, labelSecond);
    RawMemory.putReleasing(slot, ++frames << LENGTH_BITS | bytes);
  }

  public boolean hasFrame() {
    return (RawMemory.getVolatile(slot()) & -1L << LENGTH_BITS) == (frames + 1) << LENGTH_BITS;
  }

  public long length() {
    return RawMemory.getLong(slot()) & ((1L << LENGTH_BITS) - 1);
  }

  public long labelFirst() {
    return RawMemory.getLong(slot() + LABEL);
  }

  public long labelSecond() {
    return RawMemory.getLong(slot() + LABEL + Long.BYTES);
  }

  /** Gives the current frame's slot back to the writer. */
  public void release() {
    RawMemory.putReleasing(address, ++frames);
  }

  private long slot() {
    return address + FIRST_SLOT + (frames & (SLOTS - 1)) * slotBytes(payloadBytes);
  }
}
