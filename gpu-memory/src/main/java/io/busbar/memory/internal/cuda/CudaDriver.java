package io.busbar.memory.internal.cuda;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PageLocker;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import org.jspecify.annotations.Nullable;

/**
 * The CUDA driver calls that Busbar makes on one GPU. {@link NativeCudaDriver} is the real
 * implementation, and tests have a fake.
 *
 * <p>Streams and events are opaque handles. Each call runs in the GPU's primary context, restores
 * the calling thread's current context, and throws {@link CudaException} when it fails.
 */
public interface CudaDriver extends PageLocker, AutoCloseable {
  /** The maximum number of operands, and of targets, of {@link #combine}. Must match reduce.cu. */
  int MAX_COMBINED = 32;

  /** How a NIC's GPUDirect RDMA writes become visible to kernels. */
  enum RemoteWrites {
    /** The device orders them before later kernels. */
    ORDERED,
    /** They are visible after {@link #flushRemoteWrites}. */
    FLUSHED,
    /** Visibility cannot be guaranteed, so a NIC must not write to this device. */
    UNSAFE
  }

  /**
   * One of CUDA's allocations of device memory.
   *
   * @param id CUDA's buffer id, which is never reused within a process
   * @param shareable whether it can be exported by CUDA IPC and registered with a NIC
   */
  record DeviceAllocation(long id, long start, long bytes, boolean shareable) {}

  /**
   * The time during which the primary context is current on a thread. The same thread closes it,
   * once.
   */
  interface Scope extends AutoCloseable {
    Scope NONE = () -> {};

    @Override
    void close();
  }

  String name();

  /** Returns the GPU's 16-byte UUID, which is the same in every process. */
  byte[] uuid();

  long totalMemory();

  /** Returns the bytes of device memory that no process has allocated. */
  long freeMemory();

  /** Returns the CUDA IPC handle of the allocation that starts at an address. */
  byte[] export(long address);

  /**
   * Opens another process's CUDA IPC handle, and returns the allocation's address in this process.
   */
  long map(byte[] handle);

  void unmap(long address);

  /** Returns the device pointer through which kernels access pinned host memory. */
  long devicePointerOf(long pinned);

  /** Enables peer access from this GPU to another's memory, if the hardware supports it. */
  void enablePeerAccess(CudaDriver peer);

  /** Returns the allocation on this GPU that holds an address, or null. */
  @Nullable DeviceAllocation allocationAt(long address);

  /**
   * Makes the primary context current until the scope closes, for libraries that call CUDA on this
   * thread.
   */
  Scope enter();

  /**
   * Returns whether any code in this process has created the primary context. Does not create it.
   */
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
   * Queues a kernel with a grid-stride loop. The grid consists of whole warps and has about {@code
   * threads} threads, or fewer if that exceeds what the GPU runs well.
   */
  void launch(Kernel kernel, long threads, long[] arguments, long stream);

  /** Returns matrix products by cuBLAS and cuSPARSE, or null if this driver cannot support them. */
  @Nullable GpuLinearAlgebra algebra();

  RemoteWrites remoteWrites();

  void flushRemoteWrites();

  @Override
  void close();
}
