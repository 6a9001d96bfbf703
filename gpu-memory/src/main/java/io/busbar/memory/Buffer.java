package io.busbar.memory;

/**
 * A range of memory outside the Java heap: an address, a length and a {@link MemoryKind}.
 *
 * <p>Each {@code Buffer} object is one reference to the memory, and is closed exactly once. The
 * memory is reused when its last reference is closed. Copies to and from arrays work for every
 * kind, wait for Busbar's own GPU work on the buffer, and are complete when they return.
 *
 * <p>Only Busbar implements this interface, so later releases may add methods.
 */
public interface Buffer extends AutoCloseable {
  /** Returns where the bytes live. */
  MemoryKind kind();

  /** Returns the address of the first byte: a CUDA device pointer for {@link MemoryKind#DEVICE}. */
  long address();

  /** Returns the length in bytes. */
  long length();

  /** Returns a new reference to a range of this buffer, which the caller closes. */
  Buffer slice(long offset, long length);

  /** Copies all of {@code source} into this buffer, starting at byte {@code offset}. */
  void write(long offset, byte[] source);

  /** As {@link #write(long, byte[])}. */
  void write(long offset, int[] source);

  /** As {@link #write(long, byte[])}. */
  void write(long offset, long[] source);

  /** As {@link #write(long, byte[])}. */
  void write(long offset, float[] source);

  /** As {@link #write(long, byte[])}. */
  void write(long offset, double[] source);

  /** Fills {@code target} from this buffer, starting at byte {@code offset}. */
  void read(long offset, byte[] target);

  /** As {@link #read(long, byte[])}. */
  void read(long offset, int[] target);

  /** As {@link #read(long, byte[])}. */
  void read(long offset, long[] target);

  /** As {@link #read(long, byte[])}. */
  void read(long offset, float[] target);

  /** As {@link #read(long, byte[])}. */
  void read(long offset, double[] target);

  /**
   * Says that the work now in a CUDA stream writes this pinned or device buffer. Whatever Busbar
   * does with the buffer from now on comes after that work.
   */
  void writtenOn(long stream);

  /**
   * As {@link #writtenOn}, for work that only reads: Busbar will not overwrite or reuse it sooner.
   */
  void readOn(long stream);

  /** Makes later work in a CUDA stream wait for all work that is known on this buffer. */
  void awaitOn(long stream);

  /**
   * Gives up this reference.
   *
   * @throws IllegalStateException if it is already closed
   */
  @Override
  void close();
}
