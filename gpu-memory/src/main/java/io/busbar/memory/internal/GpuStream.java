package io.busbar.memory.internal;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.util.ArrayDeque;
import java.util.Objects;

/** A CUDA stream that orders its work after the events of the buffers that it touches. */
public final class GpuStream implements AutoCloseable {
  /** A caller that is this far ahead of the GPU waits. */
  static final int MAX_QUEUED = 64;

  private final Gpu gpu;
  private final long handle;
  private final ArrayDeque<Event> queued = new ArrayDeque<>();

  GpuStream(Gpu gpu) {
    this.gpu = gpu;
    this.handle = gpu.driver().createStream();
  }

  /** Queues {@code target[i] = target[i] operator operand[i]} for all of {@code target}. */
  public synchronized Event reduce(
      Operator operator, DataType type, PooledBuffer target, PooledBuffer operand) {
    if (target.kind() != MemoryKind.DEVICE || operand.kind() != MemoryKind.DEVICE) {
      throw new IllegalArgumentException("A kernel reduces device buffers only.");
    }
    Objects.checkFromIndexSize(0, target.length(), operand.length());
    makeRoom();
    target.allocation().pending(true).forEach(event -> event.precede(handle));
    operand.allocation().pending(false).forEach(event -> event.precede(handle));
    gpu.driver()
        .reduce(
            operator,
            type,
            target.address(),
            operand.address(),
            target.length() / type.bytes(),
            handle);
    Event done = mark();
    operand.allocation().readBy(done);
    target.allocation().writtenBy(done);
    return done;
  }

  synchronized Event copy(long from, long to, long bytes) {
    makeRoom();
    gpu.driver().copy(from, to, bytes, handle);
    return mark();
  }

  private Event mark() {
    long event = gpu.takeEvent();
    gpu.driver().record(event, handle);
    Event marked = new Event(gpu, event);
    queued.add(marked);
    return marked;
  }

  /** Events finish in order, so only the head needs asking. */
  private void makeRoom() {
    while (!queued.isEmpty()
        && (queued.size() >= MAX_QUEUED || queued.element().state() != Event.State.PENDING)) {
      queued.remove().await();
    }
  }

  @Override
  public synchronized void close() {
    try {
      while (!queued.isEmpty()) {
        queued.remove().await();
      }
    } finally {
      gpu.driver().destroyStream(handle);
    }
  }
}
