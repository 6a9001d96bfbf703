package io.busbar.memory.internal;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;

/**
 * The calls that Busbar makes to one GPU. Handles are opaque numbers. A call makes the GPU's
 * primary context current on its thread, and throws {@link CudaException} when it fails.
 */
public interface CudaDriver extends AutoCloseable {
  /** How writes by a network card become visible to kernels. */
  enum RemoteWrites {
    /** The device orders them before later kernels. */
    ORDERED,
    /** After {@link #flushRemoteWrites}. */
    FLUSHED,
    /** There is no way to know, so a card must not write to this device. */
    UNSAFE
  }

  String name();

  /** Makes the context current, for libraries that call CUDA on this thread. */
  void bind();

  /** Returns pinned or device memory, or 0 if there is no room. */
  long allocate(MemoryKind kind, long bytes);

  void free(MemoryKind kind, long address);

  long createStream();

  void destroyStream(long stream);

  long createEvent();

  void destroyEvent(long event);

  void record(long event, long stream);

  /** Returns whether the work before an event has finished; throws if that work failed. */
  boolean isFinished(long event);

  /** Makes later work on the stream wait for the event. */
  void waitFor(long stream, long event);

  /** Queues a copy between addresses of any kind. */
  void copy(long from, long to, long bytes, long stream);

  /** Queues {@code target[i] = target[i] operator operand[i]}. */
  void reduce(Operator operator, DataType type, long target, long operand, long count, long stream);

  RemoteWrites remoteWrites();

  void flushRemoteWrites();

  @Override
  void close();
}
