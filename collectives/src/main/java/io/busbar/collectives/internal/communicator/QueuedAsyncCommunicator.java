package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link AsyncCommunicator}. It checks each call as the blocking form does,
 * and queues it.
 */
record QueuedAsyncCommunicator(ArgumentChecks checks, CallQueues queues)
    implements AsyncCommunicator {
  @Override
  public CompletableFuture<Void> barrier() {
    return queues.submit(checks.barrier());
  }

  @Override
  public CompletableFuture<Void> allReduce(Data data, ReduceOp op) {
    return queues.submit(checks.allReduce(data, op));
  }

  @Override
  public CompletableFuture<Void> broadcast(Data data, int root) {
    return queues.submit(checks.broadcast(data, root));
  }

  @Override
  public CompletableFuture<Void> reduce(Data data, ReduceOp op, int root) {
    return queues.submit(checks.reduce(data, op, root));
  }

  @Override
  public CompletableFuture<Void> scan(Data data, ReduceOp op) {
    return queues.submit(checks.scan(data, op));
  }

  @Override
  public CompletableFuture<Void> allGather(Data mine, Data all) {
    return queues.submit(checks.allGather(mine, all, null));
  }

  @Override
  public CompletableFuture<Void> allGather(Data mine, Data all, long[] counts) {
    return queues.submit(checks.allGather(mine, all, counts));
  }

  @Override
  public CompletableFuture<Void> reduceScatter(Data all, Data mine, ReduceOp op) {
    return queues.submit(checks.reduceScatter(all, mine, null, op));
  }

  @Override
  public CompletableFuture<Void> reduceScatter(Data all, Data mine, long[] counts, ReduceOp op) {
    return queues.submit(checks.reduceScatter(all, mine, counts, op));
  }

  @Override
  public CompletableFuture<Void> gather(Data mine, @Nullable Data all, int root) {
    return queues.submit(checks.gather(mine, all, null, root));
  }

  @Override
  public CompletableFuture<Void> gather(
      Data mine, @Nullable Data all, long @Nullable [] counts, int root) {
    return queues.submit(checks.gather(mine, all, counts, root));
  }

  @Override
  public CompletableFuture<Void> scatter(@Nullable Data all, Data mine, int root) {
    return queues.submit(checks.scatter(all, mine, null, root));
  }

  @Override
  public CompletableFuture<Void> scatter(
      @Nullable Data all, Data mine, long @Nullable [] counts, int root) {
    return queues.submit(checks.scatter(all, mine, counts, root));
  }

  @Override
  public CompletableFuture<Void> allToAll(Data out, Data in) {
    return queues.submit(checks.allToAll(out, null, in, null));
  }

  @Override
  public CompletableFuture<Void> allToAll(Data out, long[] outCounts, Data in, long[] inCounts) {
    return queues.submit(checks.allToAll(out, outCounts, in, inCounts));
  }

  @Override
  public CompletableFuture<Void> send(Data data, int to) {
    return queues.submit(checks.send(data, to));
  }

  @Override
  public CompletableFuture<Void> receive(Data data, int from) {
    return queues.submit(checks.receive(data, from));
  }

  @Override
  public CompletableFuture<SparseArray> allReduceSparse(SparseArray mine) {
    return queues.submit(checks.allReduceSparse(mine));
  }

  @Override
  public <T> CompletableFuture<T> allReduceObject(T mine, BinaryOperator<T> merge) {
    return queues.submit(checks.allReduceObject(mine, merge));
  }

  @Override
  public <T> CompletableFuture<T> broadcastObject(@Nullable T value, int root) {
    return queues.submit(checks.broadcastObject(value, root));
  }

  @Override
  public <T> CompletableFuture<List<T>> allGatherObjects(T mine) {
    return queues.submit(checks.allGatherObjects(mine));
  }
}
