package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.memory.Buffer;
import io.busbar.memory.MemoryKind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Communicator}. It checks the arguments of each call, and hands it to
 * its {@link CallQueues}.
 */
final class GroupCommunicator implements Communicator {
  private final Group group;
  private final CallQueues queues;
  private final TaskScope scope;
  private final ArgumentChecks checks;

  GroupCommunicator(Group group, CallQueues queues, TaskScope scope) {
    this.group = group;
    this.queues = queues;
    this.scope = scope;
    checks = new ArgumentChecks(group.rank(), group.size());
  }

  @Override
  public int rank() {
    return group.rank();
  }

  @Override
  public int size() {
    return group.size();
  }

  @Override
  public void barrier() {
    queues.call(checks.barrier());
  }

  @Override
  public void allReduce(Data data, ReduceOp op) {
    queues.call(checks.allReduce(data, op));
  }

  @Override
  public void broadcast(Data data, int root) {
    queues.call(checks.broadcast(data, root));
  }

  @Override
  public void reduce(Data data, ReduceOp op, int root) {
    queues.call(checks.reduce(data, op, root));
  }

  @Override
  public void scan(Data data, ReduceOp op) {
    queues.call(checks.scan(data, op));
  }

  @Override
  public void allGather(Data mine, Data all) {
    queues.call(checks.allGather(mine, all, null));
  }

  @Override
  public void allGather(Data mine, Data all, long[] counts) {
    queues.call(checks.allGather(mine, all, counts));
  }

  @Override
  public void reduceScatter(Data all, Data mine, ReduceOp op) {
    queues.call(checks.reduceScatter(all, mine, null, op));
  }

  @Override
  public void reduceScatter(Data all, Data mine, long[] counts, ReduceOp op) {
    queues.call(checks.reduceScatter(all, mine, counts, op));
  }

  @Override
  public void gather(Data mine, @Nullable Data all, int root) {
    queues.call(checks.gather(mine, all, null, root));
  }

  @Override
  public void gather(Data mine, @Nullable Data all, long @Nullable [] counts, int root) {
    queues.call(checks.gather(mine, all, counts, root));
  }

  @Override
  public void scatter(@Nullable Data all, Data mine, int root) {
    queues.call(checks.scatter(all, mine, null, root));
  }

  @Override
  public void scatter(@Nullable Data all, Data mine, long @Nullable [] counts, int root) {
    queues.call(checks.scatter(all, mine, counts, root));
  }

  @Override
  public void allToAll(Data out, Data in) {
    queues.call(checks.allToAll(out, null, in, null));
  }

  @Override
  public void allToAll(Data out, long[] outCounts, Data in, long[] inCounts) {
    queues.call(checks.allToAll(out, outCounts, in, inCounts));
  }

  @Override
  public void send(Data data, int to) {
    queues.call(checks.send(data, to));
  }

  @Override
  public void receive(Data data, int from) {
    queues.call(checks.receive(data, from));
  }

  @Override
  public SparseArray allReduceSparse(SparseArray mine) {
    return queues.call(checks.allReduceSparse(mine));
  }

  @Override
  public <T> T allReduceObject(T mine, BinaryOperator<T> merge) {
    return queues.call(checks.allReduceObject(mine, merge));
  }

  @Override
  public <T> T broadcastObject(@Nullable T value, int root) {
    return queues.call(checks.broadcastObject(value, root));
  }

  @Override
  public <T> List<T> allGatherObjects(T mine) {
    return queues.call(checks.allGatherObjects(mine));
  }

  @Override
  public Communicator split(int color, int key) {
    RankEndpoint endpoint = scope.resources.openEndpoint();
    try {
      return scope.open(queues.call(checks.split(color, key, endpoint)), endpoint);
    } catch (RuntimeException e) {
      endpoint.close();
      throw e;
    }
  }

  @Override
  public AsyncCommunicator async() {
    return new QueuedAsyncCommunicator(checks, queues);
  }

  @Override
  public boolean hasGpu() {
    return scope.resources.hasGpu();
  }

  @Override
  public Buffer allocate(MemoryKind kind, long bytes) {
    if (queues.isClosed()) {
      throw new IllegalStateException("This communicator is closed.");
    }
    return scope.keep(scope.resources.poolOf(kind).allocate(bytes));
  }

  <T> CompletableFuture<T> submit(CheckedCall<T> call) {
    return queues.submit(call);
  }

  long hostWindowBytes() {
    return queues.hostWindowBytes();
  }

  void abort(String reason) {
    queues.abort(reason);
  }

  @Override
  public void close() {
    queues.close();
  }
}
