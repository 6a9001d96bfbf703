package io.busbar.collectives;

import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;

/**
 * One rank's end of a group of tasks that exchange data.
 *
 * <p>Every rank makes the same calls in the same order, with the same count, type and operator. A
 * call returns when this rank has its result. It throws {@link CollectiveException} if the ranks
 * disagree, or one fails or stalls; the data is then undefined, and later calls fail too. One
 * thread may use a communicator at a time.
 *
 * <p>Only Busbar implements this interface, so later releases may add methods.
 */
public interface Communicator extends AutoCloseable {
  /** Returns this rank's number, from 0: the partition of its task. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Returns once every rank has made this call. */
  void barrier();

  /** Replaces each element by its reduction over all ranks. Every rank gets the same bits. */
  void allReduce(double[] data, ReduceOp op);

  /** As {@link #allReduce(double[], ReduceOp)}. */
  void allReduce(float[] data, ReduceOp op);

  /** As {@link #allReduce(double[], ReduceOp)}. */
  void allReduce(long[] data, ReduceOp op);

  /** As {@link #allReduce(double[], ReduceOp)}. */
  void allReduce(int[] data, ReduceOp op);

  /**
   * As {@link #allReduce(double[], ReduceOp)}, without a copy. A device buffer is reduced on the
   * GPU. Either every rank passes device memory, or none does.
   */
  void allReduce(Buffer data, DataType type, ReduceOp op);

  /** Replaces the data of every rank by that of {@code root}. */
  void broadcast(double[] data, int root);

  /** As {@link #broadcast(double[], int)}. */
  void broadcast(float[] data, int root);

  /** As {@link #broadcast(double[], int)}. */
  void broadcast(long[] data, int root);

  /** As {@link #broadcast(double[], int)}. */
  void broadcast(int[] data, int root);

  /** As {@link #broadcast(double[], int)}. */
  void broadcast(byte[] data, int root);

  /** As {@link #broadcast(double[], int)}, without a copy. */
  void broadcast(Buffer data, int root);

  /** Returns whether this rank can allocate pinned and device memory. */
  boolean hasGpu();

  /**
   * Returns a buffer with undefined content. The caller closes it; if not, the end of the task
   * does.
   *
   * @throws IllegalStateException if there is no such memory, or not enough
   */
  Buffer allocate(MemoryKind kind, long bytes);

  /** Leaves the group. A rank that still waits for this one then fails. */
  @Override
  void close();
}
