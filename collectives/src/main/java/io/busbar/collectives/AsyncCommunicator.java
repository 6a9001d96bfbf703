package io.busbar.collectives;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The calls of a {@link Communicator}, run on another thread so that the caller can compute
 * meanwhile. Bad arguments throw at once; a {@link CollectiveException} comes through the future.
 * Leave the data alone until the future is done. Cancelling it does not stop the call.
 *
 * <p>Collectives run in the order in which they were called, blocking ones included, and match the
 * other ranks' calls in either form. The sends to each rank, and the receives from each, keep their
 * own order, and run beside all else.
 *
 * <p>Only Busbar implements this interface, so later releases may add methods.
 */
public interface AsyncCommunicator {
  CompletableFuture<Void> barrier();

  CompletableFuture<Void> allReduce(Data data, ReduceOp op);

  CompletableFuture<Void> broadcast(Data data, int root);

  CompletableFuture<Void> reduce(Data data, ReduceOp op, int root);

  CompletableFuture<Void> scan(Data data, ReduceOp op);

  CompletableFuture<Void> allGather(Data mine, Data all);

  CompletableFuture<Void> allGather(Data mine, Data all, long[] counts);

  CompletableFuture<Void> reduceScatter(Data all, Data mine, ReduceOp op);

  CompletableFuture<Void> reduceScatter(Data all, Data mine, long[] counts, ReduceOp op);

  CompletableFuture<Void> gather(Data mine, @Nullable Data all, int root);

  CompletableFuture<Void> gather(Data mine, @Nullable Data all, long @Nullable [] counts, int root);

  CompletableFuture<Void> scatter(@Nullable Data all, Data mine, int root);

  CompletableFuture<Void> scatter(
      @Nullable Data all, Data mine, long @Nullable [] counts, int root);

  CompletableFuture<Void> allToAll(Data out, Data in);

  CompletableFuture<Void> allToAll(Data out, long[] outCounts, Data in, long[] inCounts);

  CompletableFuture<Void> send(Data data, int to);

  CompletableFuture<Void> receive(Data data, int from);

  CompletableFuture<SparseArray> allReduceSparse(SparseArray mine);

  <T> CompletableFuture<T> allReduceObject(T mine, BinaryOperator<T> merge);

  <T> CompletableFuture<T> broadcastObject(@Nullable T value, int root);

  <T> CompletableFuture<List<T>> allGatherObjects(T mine);
}
