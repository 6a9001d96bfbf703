package io.busbar.collectives.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.Call.Operation;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.transport.internal.Mailbox;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Communicator}: checks arguments, cuts a call into windows, and handles its failure.
 */
public final class GroupCommunicator implements Communicator {
  private final Group group;
  private final Memory memory;
  private final Planner planner;
  private final Engine engine;
  private final AtomicBoolean inCall = new AtomicBoolean();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final List<PooledBuffer> allocated = new ArrayList<>();
  private volatile @Nullable Call lastCall;
  private volatile @Nullable String failure;

  /** Takes over the mailbox. */
  public GroupCommunicator(Group group, Mailbox mailbox, Memory memory, Planner planner) {
    this.group = group;
    this.memory = memory;
    this.planner = planner;
    this.engine = new Engine(group, mailbox, memory);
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
    call(Operation.BARRIER, new byte[0], 0, null, null, 0);
  }

  @Override
  public void allReduce(double[] data, ReduceOp op) {
    allReduce(data, data.length, DataType.DOUBLE, op);
  }

  @Override
  public void allReduce(float[] data, ReduceOp op) {
    allReduce(data, data.length, DataType.FLOAT, op);
  }

  @Override
  public void allReduce(long[] data, ReduceOp op) {
    allReduce(data, data.length, DataType.LONG, op);
  }

  @Override
  public void allReduce(int[] data, ReduceOp op) {
    allReduce(data, data.length, DataType.INT, op);
  }

  @Override
  public void allReduce(Buffer data, DataType type, ReduceOp op) {
    if (data.length() % type.bytes() != 0 || data.address() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "allReduce: a buffer of "
              + type
              + " must start at, and have a length of, a multiple of "
              + type.bytes()
              + " bytes. This one has "
              + data.length()
              + " bytes.");
    }
    allReduce(PooledBuffer.of(data), data.length() / type.bytes(), type, op);
  }

  private void allReduce(Object data, long count, DataType type, ReduceOp op) {
    call(Operation.ALL_REDUCE, data, count, type, requireNonNull(op, "op"), 0);
  }

  @Override
  public void broadcast(double[] data, int root) {
    call(Operation.BROADCAST, data, data.length, DataType.DOUBLE, null, root);
  }

  @Override
  public void broadcast(float[] data, int root) {
    call(Operation.BROADCAST, data, data.length, DataType.FLOAT, null, root);
  }

  @Override
  public void broadcast(long[] data, int root) {
    call(Operation.BROADCAST, data, data.length, DataType.LONG, null, root);
  }

  @Override
  public void broadcast(int[] data, int root) {
    call(Operation.BROADCAST, data, data.length, DataType.INT, null, root);
  }

  @Override
  public void broadcast(byte[] data, int root) {
    call(Operation.BROADCAST, data, data.length, null, null, root);
  }

  @Override
  public void broadcast(Buffer data, int root) {
    call(Operation.BROADCAST, PooledBuffer.of(data), data.length(), null, null, root);
  }

  @Override
  public boolean hasGpu() {
    return memory.hasGpu();
  }

  @Override
  public synchronized Buffer allocate(MemoryKind kind, long bytes) {
    if (closed.get()) {
      throw new IllegalStateException("This communicator is closed.");
    }
    PooledBuffer buffer = memory.poolOf(kind).allocate(bytes);
    allocated.removeIf(PooledBuffer::isClosed);
    allocated.add(buffer);
    return buffer;
  }

  /** Closes the buffers that the user has left open. */
  public synchronized void closeBuffers() {
    allocated.stream().filter(buffer -> !buffer.isClosed()).forEach(PooledBuffer::close);
    allocated.clear();
  }

  /** Leaves the group because of a failure, which the other ranks will report. */
  public void abort(String reason) {
    if (failure == null) {
      failure = reason;
    }
    close();
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      group.leave(lastCall, failure);
      engine.close();
    }
  }

  private void call(
      Operation operation,
      Object data,
      long count,
      @Nullable DataType type,
      @Nullable ReduceOp op,
      int root) {
    if (root < 0 || root >= size()) {
      throw new IllegalArgumentException(
          "The root is " + root + ", but must be a rank from 0 to " + (size() - 1) + ".");
    }
    if (failure != null) {
      throw new CollectiveException("This communicator failed earlier: " + failure, null);
    }
    if (closed.get()) {
      throw new IllegalStateException("This communicator is closed.");
    }
    if (!inCall.compareAndSet(false, true)) {
      throw new IllegalStateException(
          "Two threads use one communicator at once, so the ranks' calls may come in different"
              + " orders. Make all calls from one thread.");
    }
    Call last = lastCall;
    boolean onDevice = data instanceof Buffer buffer && buffer.kind() == MemoryKind.DEVICE;
    Call call =
        new Call(last == null ? 1 : last.number() + 1, operation, type, op, root, onDevice, count);
    lastCall = call;
    try {
      runInWindows(call, data);
    } catch (IOException | RuntimeException e) {
      String reason = e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString();
      abort(reason);
      throw new CollectiveException(call.name() + " in " + group.name() + ": " + reason, e);
    } finally {
      inCall.set(false);
    }
  }

  /** An empty call runs one window too, so that the ranks check that they agree. */
  private void runInWindows(Call call, Object data) throws IOException {
    long window = planner.windowCount(call, size());
    long done = 0;
    do {
      long count = Math.min(window, call.count() - done);
      Schedule schedule = planner.schedule(call, rank(), size(), count);
      runWindow(call, schedule, data, done * call.elementBytes(), count * call.elementBytes());
      done += count;
    } while (done < call.count());
  }

  private void runWindow(Call call, Schedule schedule, Object data, long offset, long bytes)
      throws IOException {
    if (data instanceof PooledBuffer buffer) {
      try (PooledBuffer window = buffer.slice(offset, bytes)) {
        engine.run(call, schedule, window);
      }
      return;
    }
    try (PooledBuffer stage = memory.poolOf(MemoryKind.HOST).allocate(bytes)) {
      if (call.operation() != Operation.BROADCAST || rank() == call.root()) {
        stage.copyFromArray(0, data, offset, bytes);
      }
      engine.run(call, schedule, stage);
      stage.copyToArray(0, data, offset, bytes);
    }
  }
}
