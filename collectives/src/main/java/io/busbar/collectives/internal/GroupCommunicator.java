package io.busbar.collectives.internal;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.memory.Buffer;
import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.Mailbox;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** The {@link Communicator}: hands each call, as a checked request, to its dispatcher. */
final class GroupCommunicator implements Communicator {
  private final Group group;
  private final Dispatcher dispatcher;
  private final TaskScope scope;
  private final Requests requests;

  GroupCommunicator(Group group, Dispatcher dispatcher, TaskScope scope) {
    this.group = group;
    this.dispatcher = dispatcher;
    this.scope = scope;
    requests = new Requests(group.rank(), group.size());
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
    dispatcher.call(requests.barrier());
  }

  @Override
  public void allReduce(Data data, ReduceOp op) {
    dispatcher.call(requests.allReduce(data, op));
  }

  @Override
  public void broadcast(Data data, int root) {
    dispatcher.call(requests.broadcast(data, root));
  }

  @Override
  public void reduce(Data data, ReduceOp op, int root) {
    dispatcher.call(requests.reduce(data, op, root));
  }

  @Override
  public void scan(Data data, ReduceOp op) {
    dispatcher.call(requests.scan(data, op));
  }

  @Override
  public void allGather(Data mine, Data all) {
    dispatcher.call(requests.allGather(mine, all, null));
  }

  @Override
  public void allGather(Data mine, Data all, long[] counts) {
    dispatcher.call(requests.allGather(mine, all, counts));
  }

  @Override
  public void reduceScatter(Data all, Data mine, ReduceOp op) {
    dispatcher.call(requests.reduceScatter(all, mine, null, op));
  }

  @Override
  public void reduceScatter(Data all, Data mine, long[] counts, ReduceOp op) {
    dispatcher.call(requests.reduceScatter(all, mine, counts, op));
  }

  @Override
  public void gather(Data mine, @Nullable Data all, int root) {
    dispatcher.call(requests.gather(mine, all, null, root));
  }

  @Override
  public void gather(Data mine, @Nullable Data all, long @Nullable [] counts, int root) {
    dispatcher.call(requests.gather(mine, all, counts, root));
  }

  @Override
  public void scatter(@Nullable Data all, Data mine, int root) {
    dispatcher.call(requests.scatter(all, mine, null, root));
  }

  @Override
  public void scatter(@Nullable Data all, Data mine, long @Nullable [] counts, int root) {
    dispatcher.call(requests.scatter(all, mine, counts, root));
  }

  @Override
  public void allToAll(Data out, Data in) {
    dispatcher.call(requests.allToAll(out, null, in, null));
  }

  @Override
  public void allToAll(Data out, long[] outCounts, Data in, long[] inCounts) {
    dispatcher.call(requests.allToAll(out, outCounts, in, inCounts));
  }

  @Override
  public void send(Data data, int to) {
    dispatcher.call(requests.send(data, to));
  }

  @Override
  public void receive(Data data, int from) {
    dispatcher.call(requests.receive(data, from));
  }

  @Override
  public SparseArray allReduceSparse(SparseArray mine) {
    return dispatcher.call(requests.allReduceSparse(mine));
  }

  @Override
  public <T> T allReduceObject(T mine, BinaryOperator<T> merge) {
    return dispatcher.call(requests.allReduceObject(mine, merge));
  }

  @Override
  public <T> T broadcastObject(@Nullable T value, int root) {
    return dispatcher.call(requests.broadcastObject(value, root));
  }

  @Override
  public <T> List<T> allGatherObjects(T mine) {
    return dispatcher.call(requests.allGatherObjects(mine));
  }

  @Override
  public Communicator split(int color, int key) {
    Mailbox mailbox = scope.resources.openMailbox();
    try {
      return scope.open(dispatcher.call(requests.split(color, key, mailbox.id())), mailbox);
    } catch (RuntimeException e) {
      mailbox.close();
      throw e;
    }
  }

  @Override
  public AsyncCommunicator async() {
    return new AsyncForms(requests, dispatcher);
  }

  @Override
  public boolean hasGpu() {
    return scope.resources.hasGpu();
  }

  @Override
  public Buffer allocate(MemoryKind kind, long bytes) {
    if (dispatcher.isClosed()) {
      throw new IllegalStateException("This communicator is closed.");
    }
    return scope.keep(scope.resources.poolOf(kind).allocate(bytes));
  }

  @Override
  public void close() {
    dispatcher.close();
  }
}
