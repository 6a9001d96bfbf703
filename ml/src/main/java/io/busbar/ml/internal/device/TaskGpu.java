package io.busbar.ml.internal.device;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuLinearAlgebra;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.status.Fallbacks;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A task's GPU, for steps that its CPU could do instead, and does from the first failure on. All
 * work goes in one stream, and has ended when its step has. Not thread-safe.
 */
public final class TaskGpu implements AutoCloseable {
  /** A local property that keeps a fit on the CPU, for benchmarks that compare the two. */
  public static final String UNUSED = "busbar.internal.gpuUnused";

  private static final Logger LOG = LoggerFactory.getLogger(TaskGpu.class);
  private static final Kernel CLEAR = new Kernel(TaskGpu.class, "ml.ptx", "ml_clear");
  private static final int BLOCK_THREADS = 256;

  /** Data that could stream instead leaves this part of the GPU to the steps of all tasks. */
  private static final int RESERVE_DIVISOR = 8;

  /** So that 16 tasks have room there for two such pieces each. */
  private static final int CHUNK_DIVISOR = RESERVE_DIVISOR * 32;

  private static final long MIN_CHUNK_BYTES = 64 << 10;
  private static final long MAX_CHUNK_BYTES = 256 << 20;

  private final @Nullable Fallbacks fallbacks;
  private final Map<Object, PooledBuffer> buffers = new HashMap<>();
  private @Nullable AssignedGpu assigned;
  private @Nullable GpuStream stream;
  private @Nullable PinnedStaging staging;
  private long availableBytes;

  /** Takes the GPU that Spark has given the task, if any, and where to report leaving it. */
  public TaskGpu(@Nullable AssignedGpu assigned, @Nullable Fallbacks fallbacks) {
    this.assigned = assigned;
    this.fallbacks = fallbacks;
  }

  public static TaskGpu ofTask() {
    return new TaskGpu(gpuOfTask(), BusbarExecutorPlugin.runtime().fallbacks());
  }

  /** Returns the GPU that this thread's task is to train on. */
  public static @Nullable AssignedGpu gpuOfTask() {
    TaskContext task = TaskContext.get();
    if (!task.resourcesJMap().containsKey("gpu") || task.getLocalProperty(UNUSED) != null) {
      return null;
    }
    return BusbarExecutorPlugin.runtimeIfStarted()
        .map(ExecutorRuntime::gpus)
        .map(gpus -> gpus.of(task))
        .orElse(null);
  }

  /**
   * Returns a step's result, or null if the CPU must do it. Only steps may use the other methods.
   */
  public <T> @Nullable T tryRun(Supplier<T> step) {
    return tryEnqueue(
        () -> {
          T result = step.get();
          stream().finish();
          return result;
        });
  }

  /** The same, but the work may still run when this returns. */
  <T> @Nullable T tryEnqueue(Supplier<T> step) {
    if (assigned == null) {
      return null;
    } else if (assigned.gpu() == null) {
      fallBackToCpu("its GPU cannot be opened (" + assigned.whyNone() + ")");
      return null;
    }
    try {
      if (stream == null) {
        stream = gpu().newStream();
        availableBytes = gpu().availableBytes();
        zeros(CLEAR, 1); // So that a GPU that refuses the kernels gets no data.
      }
      return step.get();
    } catch (GpuOutOfMemory e) {
      fallBackToCpu("a step does not fit in the GPU's memory");
    } catch (CudaException e) {
      fallBackToCpu("its GPU cannot run Busbar's kernels (" + e.getMessage() + ")");
    }
    return null;
  }

  /** Returns memory of at least this size. It keeps its content until that use asks for more. */
  public PooledBuffer buffer(Object key, long bytes) {
    PooledBuffer buffer = buffers.get(key);
    if (buffer != null && buffer.length() >= bytes) {
      return buffer;
    }
    free(key);
    return hold(key, gpu().devicePool().tryAllocate(bytes));
  }

  public boolean has(Object key) {
    return buffers.containsKey(key);
  }

  /** Returns whether data that could stream instead may stay on the GPU. */
  public boolean mayKeep(long bytes) {
    return gpu().devicePool().usedBytes() + bytes
        <= availableBytes - availableBytes / RESERVE_DIVISOR;
  }

  /** Copies a whole primitive array, and returns its address on the GPU. */
  public long put(Object key, Object array) {
    return put(key, array, RawMemory.bytesOf(array));
  }

  /** The same for the array's start. */
  public long put(Object key, Object array, long bytes) {
    long address = buffer(key, bytes).address();
    upload(array, 0, address, bytes);
    return address;
  }

  /** Copies to an address. The offset counts bytes. */
  public void upload(Object array, long offset, long address, long bytes) {
    staging().upload(array, offset, address, bytes);
  }

  /** Waits for the work so far, and copies from an address. The offset counts bytes. */
  public void download(long address, Object array, long offset, long bytes) {
    staging().download(address, array, offset, bytes);
  }

  public PooledBuffer zeros(Object key, long longs) {
    PooledBuffer buffer = buffer(key, longs * Long.BYTES);
    launch(CLEAR, longs, buffer.address(), longs);
    return buffer;
  }

  /** The kernel must stride over its work, since it may get other threads than it asks for. */
  public void launch(Kernel kernel, long threads, long... arguments) {
    stream().launch(kernel, threads, arguments);
  }

  public void launchBlocks(Kernel kernel, long blocks, long... arguments) {
    launch(kernel, Math.max(1, blocks) * BLOCK_THREADS - 1, arguments);
  }

  /** Takes a product, given the stream. Returns whether a library has queued it. */
  boolean tryLibrary(BiPredicate<GpuLinearAlgebra, Long> product) {
    GpuLinearAlgebra algebra = gpu().driver().algebra();
    boolean[] queued = {false};
    if (algebra != null) {
      stream().launch(handle -> queued[0] = product.test(algebra, handle));
    }
    return queued[0];
  }

  /** Returns the size to cut data to that need not be on the GPU all at once. */
  long chunkBytes() {
    return Math.max(MIN_CHUNK_BYTES, Math.min(MAX_CHUNK_BYTES, availableBytes / CHUNK_DIVISOR));
  }

  void free(Object key) {
    if (has(key)) {
      stream().finish();
      requireNonNull(buffers.remove(key)).close();
    }
  }

  Gpu gpu() {
    return requireNonNull(assigned).require();
  }

  GpuStream stream() {
    return requireNonNull(stream);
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

  private PinnedStaging staging() {
    if (staging == null) {
      PooledBuffer pinned =
          hold(PinnedStaging.class, gpu().pinnedPool().tryAllocate(PinnedStaging.BYTES));
      staging = new PinnedStaging(stream(), pinned);
    }
    return staging;
  }

  private PooledBuffer hold(Object key, @Nullable PooledBuffer buffer) {
    if (buffer == null) {
      throw new GpuOutOfMemory();
    }
    buffers.put(key, buffer);
    return buffer;
  }

  private void fallBackToCpu(String why) {
    if (fallbacks != null) {
      fallbacks.warn(LOG, "This rank goes on with its CPU: " + why + ".");
    }
    try {
      close();
    } catch (CudaException e) {
      LOG.debug("The task's memory on the GPU cannot be freed.", e);
    }
  }
}
