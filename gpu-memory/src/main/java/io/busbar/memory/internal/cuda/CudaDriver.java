package io.busbar.memory.internal.cuda;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PageLocker;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import org.jspecify.annotations.Nullable;

/**
 * The calls that Busbar makes to one GPU. Handles are opaque numbers. A call runs in the GPU's
 * primary context, leaves its thread's context as it was, and throws {@link CudaException} when it
 * fails.
 */
public interface CudaDriver extends PageLocker, AutoCloseable {
  /** The most operands, and the most targets, that {@link #combine} takes. As in reduce.cu. */
  int MAX_COMBINED = 32;

  /** How writes by a network card become visible to kernels. */
  enum RemoteWrites {
    /** The device orders them before later kernels. */
    ORDERED,
    /** After {@link #flushRemoteWrites}. */
    FLUSHED,
    /** There is no way to know, so a card must not write to this device. */
    UNSAFE
  }

  /**
   * One of CUDA's allocations of device memory.
   *
   * @param id never the same for two in a process
   * @param shareable whether other processes and network cards can reach it
   */
  record DeviceAllocation(long id, long start, long bytes, boolean shareable) {}

  /** A thread's stay in the primary context. The same thread closes it, once. */
  interface Scope extends AutoCloseable {
    Scope NONE = () -> {};

    @Override
    void close();
  }

  String name();

  /** Returns the 16 bytes that name this GPU alike in every process. */
  byte[] uuid();

  long totalMemory();

  /** Returns what no process has allocated. */
  long freeMemory();

  /** Returns the handle by which another process maps the allocation that starts at an address. */
  byte[] export(long address);

  /** Maps what another process has exported, and returns its address here. */
  long map(byte[] handle);

  void unmap(long address);

  /** Returns where kernels find host memory that is pinned. */
  long addressForKernels(long pinned);

  /** Lets this GPU read and write another's memory by itself, if the two are so connected. */
  void reach(CudaDriver peer);

  /** Returns the allocation on this GPU that holds an address, or null. */
  @Nullable DeviceAllocation allocationAt(long address);

  /** Makes the context current for a while, for libraries that call CUDA on this thread. */
  Scope enter();

  /** Returns whether anything in this process has made the primary context. It makes none. */
  boolean hasContext();

  /** Returns pinned or device memory, or 0 if there is no room. */
  long allocate(MemoryKind kind, long bytes);

  void free(MemoryKind kind, long address);

  long createStream();

  void destroyStream(long stream);

  long createEvent(boolean timed);

  void destroyEvent(long event);

  void record(long event, long stream);

  /** Returns whether the work before an event has finished; throws if that work failed. */
  boolean isFinished(long event);

  /** Returns the GPU's time between two events that have finished. */
  long elapsedNanos(long start, long end);

  /** Makes later work on the stream wait for the event. */
  void waitFor(long stream, long event);

  /** Queues a copy between addresses of any kind. */
  void copy(long from, long to, long bytes, long stream);

  /** Queues {@code target[i] = target[i] operator operand[i]}. */
  void reduce(
      ElementwiseOp operator, DataType type, long target, long operand, long count, long stream);

  /**
   * Queues one kernel that reduces all operands in their order, divides by {@code divisor}, and
   * writes the result to all targets. A target may be an operand.
   */
  void combine(
      ElementwiseOp operator,
      DataType type,
      long[] operands,
      long[] targets,
      long count,
      int divisor,
      long stream);

  /** Queues {@code target[i] /= divisor}. */
  void divide(DataType type, long target, int divisor, long count, long stream);

  /**
   * Queues a kernel that strides over its work, on whole warps and at most about so many threads.
   */
  void launch(Kernel kernel, long threads, long[] arguments, long stream);

  /** Returns NVIDIA's libraries of matrix products, or null if this driver cannot have any. */
  @Nullable GpuLinearAlgebra algebra();

  RemoteWrites remoteWrites();

  void flushRemoteWrites();

  @Override
  void close();
}
