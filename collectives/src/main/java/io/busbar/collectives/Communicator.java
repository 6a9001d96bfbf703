package io.busbar.collectives;

import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of a group of tasks that exchange data.
 *
 * <p>Every rank makes the same calls in the same order, with the same count, type and operator. A
 * call returns when this rank has its result. It throws {@link CollectiveException} if the ranks
 * disagree, or one fails or stalls; the data is then undefined, and later calls fail too. A rank
 * that only sends in a call, as the root of a small broadcast, may not notice before {@link
 * #close}. One thread may use a communicator at a time.
 *
 * <p>Where data has a block for each rank, the blocks lie one after another in rank order. They are
 * of equal size, unless the call takes their counts. A rank's own data may be its block of the
 * whole, but must not overlap it otherwise. Each rank may use any kind of memory.
 *
 * <p>Only Busbar implements this interface, so later releases may add methods.
 */
public interface Communicator extends AutoCloseable {
  /** Returns this rank's number, from 0: the partition of its task, unless it has been split. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Returns once every rank has made this call. */
  void barrier();

  /** Replaces each element by its reduction over all ranks. Every rank gets the same bits. */
  void allReduce(Data data, ReduceOp op);

  /** As {@link #allReduce(Data, ReduceOp)}. */
  default void allReduce(double[] data, ReduceOp op) {
    allReduce(Data.of(data), op);
  }

  /** As {@link #allReduce(Data, ReduceOp)}. */
  default void allReduce(float[] data, ReduceOp op) {
    allReduce(Data.of(data), op);
  }

  /** As {@link #allReduce(Data, ReduceOp)}. */
  default void allReduce(long[] data, ReduceOp op) {
    allReduce(Data.of(data), op);
  }

  /** As {@link #allReduce(Data, ReduceOp)}. */
  default void allReduce(int[] data, ReduceOp op) {
    allReduce(Data.of(data), op);
  }

  /** As {@link #allReduce(Data, ReduceOp)}. */
  default void allReduce(Buffer data, DataType type, ReduceOp op) {
    allReduce(Data.of(data, type), op);
  }

  /** Replaces the data of every rank by that of {@code root}. */
  void broadcast(Data data, int root);

  /** As {@link #broadcast(Data, int)}. */
  default void broadcast(double[] data, int root) {
    broadcast(Data.of(data), root);
  }

  /** As {@link #broadcast(Data, int)}. */
  default void broadcast(float[] data, int root) {
    broadcast(Data.of(data), root);
  }

  /** As {@link #broadcast(Data, int)}. */
  default void broadcast(long[] data, int root) {
    broadcast(Data.of(data), root);
  }

  /** As {@link #broadcast(Data, int)}. */
  default void broadcast(int[] data, int root) {
    broadcast(Data.of(data), root);
  }

  /** As {@link #broadcast(Data, int)}. */
  default void broadcast(byte[] data, int root) {
    broadcast(Data.of(data), root);
  }

  /** As {@link #broadcast(Data, int)}, of bytes. */
  default void broadcast(Buffer data, int root) {
    broadcast(Data.of(data, DataType.BYTE), root);
  }

  /** Replaces the root's data by the reduction over all ranks. The others' data is not changed. */
  void reduce(Data data, ReduceOp op, int root);

  /** Replaces each element by its reduction over the ranks up to and including this one. */
  void scan(Data data, ReduceOp op);

  /** Fills {@code all} with every rank's {@code mine}. */
  void allGather(Data mine, Data all);

  /** As {@link #allGather(Data, Data)}, where rank r has {@code counts[r]} elements. */
  void allGather(Data mine, Data all, long[] counts);

  /**
   * Reduces {@code all} over the ranks, and puts this rank's block of the result in {@code mine}.
   */
  void reduceScatter(Data all, Data mine, ReduceOp op);

  /**
   * As {@link #reduceScatter(Data, Data, ReduceOp)}, where rank r gets {@code counts[r]} elements.
   */
  void reduceScatter(Data all, Data mine, long[] counts, ReduceOp op);

  /** Fills the root's {@code all} with every rank's {@code mine}. Others may pass null for it. */
  void gather(Data mine, @Nullable Data all, int root);

  /** As {@link #gather(Data, Data, int)}, with counts that only the root needs. */
  void gather(Data mine, @Nullable Data all, long @Nullable [] counts, int root);

  /** Gives each rank its block of the root's {@code all}. Others may pass null for it. */
  void scatter(@Nullable Data all, Data mine, int root);

  /** As {@link #scatter(Data, Data, int)}, with counts that only the root needs. */
  void scatter(@Nullable Data all, Data mine, long @Nullable [] counts, int root);

  /** Sends block r of {@code out} to rank r, and fills block r of {@code in} from rank r. */
  void allToAll(Data out, Data in);

  /** As {@link #allToAll(Data, Data)}, with the count of each block. */
  void allToAll(Data out, long[] outCounts, Data in, long[] inCounts);

  /**
   * Sends to one rank, whose nth {@link #receive} from this one gets the nth send. It may wait for
   * that receive, so ranks that send to each other at once use {@link #async}.
   */
  void send(Data data, int to);

  /** Fills {@code data} from a {@link #send} of the same count and type. */
  void receive(Data data, int from);

  /** Returns the sum over all ranks. It travels, and comes back, dense where that is cheaper. */
  SparseArray allReduceSparse(SparseArray mine);

  /**
   * Returns every rank's value merged, in rank order: {@code merge} must be associative, but need
   * not commute, and may change and return its first argument. Values travel through Kryo.
   */
  <T> T allReduceObject(T mine, BinaryOperator<T> merge);

  /** Returns the root's value, through Kryo. The other ranks' values are ignored. */
  <T> T broadcastObject(@Nullable T value, int root);

  /** Returns every rank's value, in rank order, through Kryo. */
  <T> List<T> allGatherObjects(T mine);

  /**
   * Returns a communicator of the ranks that pass the same color, numbered in the order of their
   * keys, and then of their ranks here. It is closed on its own, or when the task ends.
   */
  Communicator split(int color, int key);

  /** Returns the forms of the calls that return a future. */
  AsyncCommunicator async();

  /** Returns whether this rank can allocate pinned and device memory. */
  boolean hasGpu();

  /**
   * Returns a buffer with undefined content. The caller closes it; if not, the end of the task
   * does.
   *
   * @throws IllegalStateException if there is no such memory, or not enough
   */
  Buffer allocate(MemoryKind kind, long bytes);

  /**
   * Waits for this rank's asynchronous calls, and leaves the group. A rank that still waits for
   * this one then fails.
   *
   * @throws CollectiveException if a message was sent that no call took. Closing waits for no other
   *     rank, so only the later of its sender and its receiver to close learns of it.
   */
  @Override
  void close();
}
