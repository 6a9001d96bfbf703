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

/** A CUDA stream that orders its work after the events of the buffers that it touches. */
public final class GpuStream implements AutoCloseable {
  /** A caller that is this far ahead of the GPU waits. */
  static final int MAX_QUEUED = 64;

  /** How many finished events one call takes off the queue, so that none takes long. */
  private static final int MAX_DRAINED = 8;

  /** Timing less work than this would cost more than the work, as it takes a turn on the GPU. */
  private static final long MIN_TIMED_BYTES = 256 << 10;

  /** So many launches share their events, since the threads of a process take turns in CUDA. */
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
            ? gpu.driver().addressForKernels(operand.address())
            : operand.address();
    Objects.checkFromIndexSize(0, target.length(), operand.length());
    operand.allocation().pending(false).forEach(event -> event.precede(handle));
    long count = target.length() / type.bytes();
    GpuEvent done =
        write(
            target,
            gpu.kernelTimer(),
            () -> gpu.driver().reduce(operator, type, target.address(), from, count, handle));
    operand.allocation().readBy(done);
    return done;
  }

  /** Queues {@link CudaDriver#combine} on addresses whose order the caller sees to. */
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

  /** Queues a copy to all of a buffer. The caller keeps the source as it is until the event. */
  public synchronized GpuEvent copy(long from, PooledBuffer target) {
    return write(
        target,
        gpu.copyTimer(),
        () -> gpu.driver().copy(from, target.address(), target.length(), handle));
  }

  /** Queues a copy between addresses of any kind, whose order the caller sees to. */
  public synchronized GpuEvent copy(long from, long to, long bytes) {
    return queue(bytes, gpu.copyTimer(), () -> gpu.driver().copy(from, to, bytes, handle));
  }

  /** Queues a kernel on addresses whose order the caller sees to, until {@link #finish}. */
  public void launch(Kernel kernel, long threads, long... arguments) {
    launch(stream -> gpu.driver().launch(kernel, threads, arguments, stream));
  }

  /** The same for what a library launches, given CUDA's handle of this stream. */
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
    earlier.forEach(event -> event.precede(handle));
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
        timed ? new GpuEvent(gpu, gpu.record(handle, true), start, timer) : gpu.mark(handle);
    queued.add(done);
    return done;
  }

  /** Events finish in order, so only the head needs asking. */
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

  /** Finishes first. */
  @Override
  public synchronized void close() {
    try {
      finish();
    } finally {
      gpu.driver().destroyStream(handle);
    }
  }
}
