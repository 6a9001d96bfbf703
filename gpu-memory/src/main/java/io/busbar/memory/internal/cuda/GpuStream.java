package io.busbar.memory.internal.cuda;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.DeviceAccess;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;

/**
 * A CUDA stream. Methods that take a {@link PooledBuffer} order their work after the buffer's
 * pending events, and record it as the buffer's new reader or writer. Methods that take raw
 * addresses leave that ordering to the caller. Thread-safe.
 */
public final class GpuStream implements AutoCloseable {
  /**
   * The maximum number of unfinished events. A caller that would queue more waits for the oldest.
   */
  static final int MAX_QUEUED = 64;

  /** How many events one call removes from the queue at most, which bounds the time of the call. */
  private static final int MAX_DRAINED = 8;

  /**
   * Smaller work is not timed, because the extra timing event would cost more GPU time than the
   * work itself.
   */
  private static final long MIN_TIMED_BYTES = 256 << 10;

  /**
   * Up to this many launches share one pair of timing events, because CUDA serializes the calls of
   * a process's threads.
   */
  private static final int MAX_BATCHED = 16;

  private final Gpu gpu;
  private final long handle;
  private final ArrayDeque<GpuEvent> queued = new ArrayDeque<>();
  private int batched;
  private long batchStart;

  GpuStream(Gpu gpu) {
    this.gpu = gpu;
    this.handle = gpu.driver().createStream();
  }

  /** Queues {@code target[i] = target[i] operator operand[i]} for all of {@code target}. */
  public synchronized GpuEvent reduce(
      ElementwiseOp operator, DataType type, PooledBuffer target, PooledBuffer operand) {
    if (target.kind() != MemoryKind.DEVICE || operand.kind() == MemoryKind.HOST) {
      throw new IllegalArgumentException(
          "A kernel reduces device buffers only, or reads pinned ones.");
    }
    long from =
        operand.kind() == MemoryKind.PINNED
            ? gpu.driver().devicePointerOf(operand.address())
            : operand.address();
    Objects.checkFromIndexSize(0, target.length(), operand.length());
    operand.allocation().pending(false).forEach(event -> event.orderBefore(handle));
    long count = target.length() / type.bytes();
    GpuEvent done =
        write(
            target,
            gpu.kernelTimer(),
            () -> gpu.driver().reduce(operator, type, target.address(), from, count, handle));
    operand.allocation().readBy(done);
    return done;
  }

  /** Queues {@link CudaDriver#combine} on raw addresses. */
  public synchronized GpuEvent combine(
      ElementwiseOp operator,
      DataType type,
      long[] operands,
      long[] targets,
      long count,
      int divisor) {
    return queue(
        count * type.bytes(),
        gpu.kernelTimer(),
        () -> gpu.driver().combine(operator, type, operands, targets, count, divisor, handle));
  }

  /** Queues {@code target[i] /= divisor}. */
  public synchronized GpuEvent divide(DataType type, PooledBuffer target, int divisor) {
    long count = target.length() / type.bytes();
    return write(
        target,
        gpu.kernelTimer(),
        () -> gpu.driver().divide(type, target.address(), divisor, count, handle));
  }

  /**
   * Queues a copy that fills {@code target}. The caller leaves the source unchanged until the event
   * finishes.
   */
  public synchronized GpuEvent copy(long from, PooledBuffer target) {
    return write(
        target,
        gpu.copyTimer(),
        () -> gpu.driver().copy(from, target.address(), target.length(), handle));
  }

  /** Queues a copy between raw addresses of any memory kind. */
  public synchronized GpuEvent copy(long from, long to, long bytes) {
    return queue(bytes, gpu.copyTimer(), () -> gpu.driver().copy(from, to, bytes, handle));
  }

  /** Queues a kernel on raw addresses. Call {@link #finish} to wait for it. */
  public void launch(Kernel kernel, long threads, long... arguments) {
    launch(stream -> gpu.driver().launch(kernel, threads, arguments, stream));
  }

  /**
   * Lets a library such as cuBLAS queue work, given this stream's CUDA handle. Call {@link #finish}
   * to wait for it.
   */
  public synchronized void launch(LongConsumer library) {
    if (batched == 0) {
      makeRoom();
      batchStart = gpu.record(handle, true);
    }
    batched++;
    gpu.kernelTimer().started();
    library.accept(handle);
    if (batched == MAX_BATCHED) {
      endBatch();
    }
  }

  private void endBatch() {
    if (batched > 0) {
      batched = 0;
      queued.add(new GpuEvent(gpu, gpu.record(handle, true), batchStart, gpu.kernelTimer()));
    }
  }

  private GpuEvent write(PooledBuffer target, GpuTimer timer, Runnable work) {
    List<DeviceAccess.Work> earlier = target.allocation().pending(true);
    earlier.forEach(event -> event.orderBefore(handle));
    GpuEvent done = queue(target.length(), timer, work);
    target.allocation().writtenBy(done, earlier);
    return done;
  }

  private GpuEvent queue(long bytes, GpuTimer timer, Runnable work) {
    endBatch();
    makeRoom();
    timer.started();
    boolean timed = bytes >= MIN_TIMED_BYTES;
    long start = timed ? gpu.record(handle, true) : 0;
    work.run();
    GpuEvent done =
        timed ? new GpuEvent(gpu, gpu.record(handle, true), start, timer) : gpu.recordEvent(handle);
    queued.add(done);
    return done;
  }

  /**
   * Removes finished events, and waits if the queue is full. Events finish in order, so only the
   * head is polled.
   */
  private void makeRoom() {
    for (int drained = 0;
        drained < MAX_DRAINED
            && !queued.isEmpty()
            && (queued.size() >= MAX_QUEUED || queued.element().state() != GpuEvent.State.PENDING);
        drained++) {
      queued.remove().await();
    }
  }

  /** Waits for the queued work, and throws if it failed. */
  public synchronized void finish() {
    endBatch();
    for (; !queued.isEmpty(); queued.remove()) {
      queued.element().await();
    }
  }

  /** Waits for the queued work, and destroys the stream. */
  @Override
  public synchronized void close() {
    try {
      finish();
    } finally {
      gpu.driver().destroyStream(handle);
    }
  }
}
