package io.busbar.ml.internal.device;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.ExecutorSide;
import io.busbar.transport.internal.Fallbacks;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A rank's GPU, for steps that its CPU could do instead, and does from the first failure on. Each
 * kernel has finished when its call returns, so no buffer is in use between calls. Not thread-safe.
 */
public final class Accelerator implements AutoCloseable {
  /** A local property that keeps a fit on the CPU, for benchmarks that compare the two. */
  public static final String UNUSED = "busbar.internal.gpuUnused";

  private static final Logger LOG = LoggerFactory.getLogger(Accelerator.class);
  private static final Kernel CLEAR = new Kernel(DeviceRows.class, "ml.ptx", "ml_clear");
  private static final int BLOCK_THREADS = 256;

  private final Fallbacks fallbacks;
  private final Map<Object, PooledBuffer> buffers = new HashMap<>();
  private @Nullable AssignedGpu assigned;
  private @Nullable GpuStream stream;

  /** Takes the GPU that Spark has given the rank's task, if any. */
  public Accelerator(@Nullable AssignedGpu assigned, Fallbacks fallbacks) {
    this.assigned = assigned;
    this.fallbacks = fallbacks;
  }

  public static Accelerator ofTask() {
    ExecutorRuntime runtime = ExecutorSide.runtime();
    TaskContext task = TaskContext.get();
    boolean hasGpu =
        task.resourcesJMap().containsKey("gpu") && task.getLocalProperty(UNUSED) == null;
    return new Accelerator(hasGpu ? runtime.gpu() : null, runtime.fallbacks());
  }

  /**
   * Returns a step's result, or null if the CPU must do it. Only steps may use the other methods.
   */
  public <T> @Nullable T attempt(Supplier<T> step) {
    if (assigned == null) {
      return null;
    } else if (assigned.gpu() == null) {
      leave("its GPU cannot be opened (" + assigned.whyNone() + ")");
      return null;
    }
    try {
      stream = stream == null ? assigned.require().newStream() : stream;
      return step.get();
    } catch (DeviceRows.NoRoom e) {
      leave("a step does not fit in the GPU's memory");
    } catch (CudaException e) {
      leave("its GPU cannot run Busbar's kernels (" + e.getMessage() + ")");
    }
    return null;
  }

  /** Returns memory of at least this size. It keeps its content until that use asks for more. */
  public PooledBuffer buffer(Object use, long bytes) {
    PooledBuffer buffer = buffers.get(use);
    if (buffer != null && buffer.length() >= bytes) {
      return buffer;
    } else if (buffer != null) {
      requireNonNull(buffers.remove(use)).close();
    }
    buffer = requireNonNull(assigned).require().devicePool().tryAllocate(Math.max(1, bytes));
    if (buffer == null) {
      throw new DeviceRows.NoRoom();
    }
    buffers.put(use, buffer);
    return buffer;
  }

  /** Copies the start of a primitive array, and returns its address on the GPU. */
  public long put(Object use, Object array, long bytes) {
    PooledBuffer buffer = buffer(use, bytes);
    buffer.copyFromArray(0, array, 0, bytes);
    return buffer.address();
  }

  public PooledBuffer zeros(Object use, long longs) {
    PooledBuffer buffer = buffer(use, longs * Long.BYTES);
    run(CLEAR, longs / BLOCK_THREADS, buffer.address(), longs);
    return buffer;
  }

  /** The kernel must stride over its work, since it may get other blocks than it asks for. */
  public void run(Kernel kernel, long blocks, long... arguments) {
    requireNonNull(stream)
        .launch(kernel, Math.max(1, blocks) * BLOCK_THREADS - 1, arguments)
        .await();
  }

  @Override
  public void close() {
    assigned = null;
    GpuStream open = stream;
    stream = null;
    if (open != null) {
      open.close(); // If this throws, a kernel may still run, and the memory must not be reused.
      buffers.values().forEach(PooledBuffer::close);
    }
  }

  private void leave(String why) {
    fallbacks.warn(LOG, "This rank goes on with its CPU: " + why + ".");
    try {
      close();
    } catch (CudaException e) {
      LOG.debug("The rank's memory on the GPU cannot be freed.", e);
    }
  }
}
