package io.busbar.collectives.internal;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** The {@link AsyncCommunicator}: queues the same requests that a blocking call runs. */
record AsyncForms(Requests requests, Dispatcher dispatcher) implements AsyncCommunicator {
  @Override
  public CompletableFuture<Void> barrier() {
    return dispatcher.submit(requests.barrier());
  }

  @Override
  public CompletableFuture<Void> allReduce(Data data, ReduceOp op) {
    return dispatcher.submit(requests.allReduce(data, op));
  }

  @Override
  public CompletableFuture<Void> broadcast(Data data, int root) {
    return dispatcher.submit(requests.broadcast(data, root));
  }

  @Override
  public CompletableFuture<Void> reduce(Data data, ReduceOp op, int root) {
    return dispatcher.submit(requests.reduce(data, op, root));
  }

  @Override
  public CompletableFuture<Void> scan(Data data, ReduceOp op) {
    return dispatcher.submit(requests.scan(data, op));
  }

  @Override
  public CompletableFuture<Void> allGather(Data mine, Data all) {
    return dispatcher.submit(requests.allGather(mine, all, null));
  }

  @Override
  public CompletableFuture<Void> allGather(Data mine, Data all, long[] counts) {
    return dispatcher.submit(requests.allGather(mine, all, counts));
  }

  @Override
  public CompletableFuture<Void> reduceScatter(Data all, Data mine, ReduceOp op) {
    return dispatcher.submit(requests.reduceScatter(all, mine, null, op));
  }

  @Override
  public CompletableFuture<Void> reduceScatter(Data all, Data mine, long[] counts, ReduceOp op) {
    return dispatcher.submit(requests.reduceScatter(all, mine, counts, op));
  }

  @Override
  public CompletableFuture<Void> gather(Data mine, @Nullable Data all, int root) {
    return dispatcher.submit(requests.gather(mine, all, null, root));
  }

  @Override
  public CompletableFuture<Void> gather(
      Data mine, @Nullable Data all, long @Nullable [] counts, int root) {
    return dispatcher.submit(requests.gather(mine, all, counts, root));
  }

  @Override
  public CompletableFuture<Void> scatter(@Nullable Data all, Data mine, int root) {
    return dispatcher.submit(requests.scatter(all, mine, null, root));
  }

  @Override
  public CompletableFuture<Void> scatter(
      @Nullable Data all, Data mine, long @Nullable [] counts, int root) {
    return dispatcher.submit(requests.scatter(all, mine, counts, root));
  }

  @Override
  public CompletableFuture<Void> allToAll(Data out, Data in) {
    return dispatcher.submit(requests.allToAll(out, null, in, null));
  }

  @Override
  public CompletableFuture<Void> allToAll(Data out, long[] outCounts, Data in, long[] inCounts) {
    return dispatcher.submit(requests.allToAll(out, outCounts, in, inCounts));
  }

  @Override
  public CompletableFuture<Void> send(Data data, int to) {
    return dispatcher.submit(requests.send(data, to));
  }

  @Override
  public CompletableFuture<Void> receive(Data data, int from) {
    return dispatcher.submit(requests.receive(data, from));
  }

  @Override
  public CompletableFuture<SparseArray> allReduceSparse(SparseArray mine) {
    return dispatcher.submit(requests.allReduceSparse(mine));
  }

  @Override
  public <T> CompletableFuture<T> allReduceObject(T mine, BinaryOperator<T> merge) {
    return dispatcher.submit(requests.allReduceObject(mine, merge));
  }

  @Override
  public <T> CompletableFuture<T> broadcastObject(@Nullable T value, int root) {
    return dispatcher.submit(requests.broadcastObject(value, root));
  }

  @Override
  public <T> CompletableFuture<List<T>> allGatherObjects(T mine) {
    return dispatcher.submit(requests.allGatherObjects(mine));
  }
}
