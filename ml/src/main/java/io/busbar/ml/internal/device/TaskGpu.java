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
 * A task's GPU, with its stream and scratch buffers. It runs <i>steps</i>: pieces of work that the
 * CPU could do instead. After the first failure it runs no more, and the task continues on the CPU.
 * All work goes to one stream, and has finished when its step returns. Not thread-safe.
 */
public final class TaskGpu implements AutoCloseable {
  /** A local property that keeps a fit on the CPU, for benchmarks that compare the two. */
  public static final String CPU_ONLY_PROPERTY = "busbar.internal.gpuUnused";

  private static final Logger LOG = LoggerFactory.getLogger(TaskGpu.class);
  private static final Kernel CLEAR = new Kernel(TaskGpu.class, "ml.ptx", "ml_clear");
  private static final int BLOCK_THREADS = 256;

  /**
   * Data that could be streamed leaves an eighth of the GPU's memory free, for the steps of all
   * tasks.
   */
  private static final int RESERVE_DIVISOR = 8;

  /** Makes chunks so small that 16 tasks can each have two in that reserve. */
  private static final int CHUNK_DIVISOR = RESERVE_DIVISOR * 32;

  private static final long MIN_CHUNK_BYTES = 64 << 10;
  private static final long MAX_CHUNK_BYTES = 256 << 20;

  private final @Nullable Fallbacks fallbacks;
  private final Map<Object, PooledBuffer> buffers = new HashMap<>();
  private @Nullable AssignedGpu assigned;
  private @Nullable GpuStream stream;
  private @Nullable PinnedStaging staging;
  private long availableBytes;

  /**
   * {@code assigned} is the GPU that Spark has given the task, if any. A fallback to the CPU is
   * reported to {@code fallbacks}, if given.
   */
  public TaskGpu(@Nullable AssignedGpu assigned, @Nullable Fallbacks fallbacks) {
    this.assigned = assigned;
    this.fallbacks = fallbacks;
  }

  public static TaskGpu ofTask() {
    return new TaskGpu(gpuOfTask(), BusbarExecutorPlugin.runtime().fallbacks());
  }

  /** Returns the GPU that the current task should train on, or null. */
  public static @Nullable AssignedGpu gpuOfTask() {
    TaskContext task = TaskContext.get();
    if (!task.resourcesJMap().containsKey("gpu")
        || task.getLocalProperty(CPU_ONLY_PROPERTY) != null) {
      return null;
    }
    return BusbarExecutorPlugin.runtimeIfStarted()
        .map(ExecutorRuntime::gpus)
        .map(gpus -> gpus.of(task))
        .orElse(null);
  }

  /**
   * Runs a step and waits for its GPU work. Returns its result, or null if the CPU must do the work
   * instead. The methods that use the GPU may be called only inside a step.
   */
  public <T> @Nullable T tryRun(Supplier<T> step) {
    return tryEnqueue(
        () -> {
          T result = step.get();
          stream().finish();
          return result;
        });
  }

  /** Acts as {@link #tryRun}, but does not wait for the GPU. */
  <T> @Nullable T tryEnqueue(Supplier<T> step) {
    if (assigned == null) {
      return null;
    } else if (assigned.gpu() == null) {
      fallBackToCpu("its GPU cannot be opened (" + assigned.unavailableReason() + ")");
      return null;
    }
    try {
      if (stream == null) {
        stream = gpu().newStream();
        availableBytes = gpu().availableBytes();
        zeros(CLEAR, 1); // Fails early, before any upload, if the GPU cannot load the kernels.
      }
      return step.get();
    } catch (GpuOutOfMemory e) {
      fallBackToCpu("a step does not fit in the GPU's memory");
    } catch (CudaException e) {
      fallBackToCpu("its GPU cannot run Busbar's kernels (" + e.getMessage() + ")");
    }
    return null;
  }

  /**
   * Returns the scratch buffer for a key, of at least this size. It keeps its content until a
   * larger one is requested under that key.
   */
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

  /** Returns whether there is memory to keep this many bytes that could otherwise be streamed. */
  public boolean mayKeep(long bytes) {
    return gpu().devicePool().usedBytes() + bytes
        <= availableBytes - availableBytes / RESERVE_DIVISOR;
  }

  /** Uploads a whole primitive array to the key's buffer, and returns its device address. */
  public long put(Object key, Object array) {
    return put(key, array, RawMemory.bytesOf(array));
  }

  /** Uploads the first {@code bytes} of a primitive array, and returns their device address. */
  public long put(Object key, Object array, long bytes) {
    long address = buffer(key, bytes).address();
    upload(array, 0, address, bytes);
    return address;
  }

  /** Queues a copy to a device address. The offset is in bytes. */
  void upload(Object array, long offset, long address, long bytes) {
    staging().upload(array, offset, address, bytes);
  }

  /** Waits for the queued work, and copies from a device address. The offset is in bytes. */
  public void download(long address, Object array, long offset, long bytes) {
    staging().download(address, array, offset, bytes);
  }

  public PooledBuffer zeros(Object key, long longs) {
    PooledBuffer buffer = buffer(key, longs * Long.BYTES);
    launch(CLEAR, longs, buffer.address(), longs);
    return buffer;
  }

  /**
   * The kernel must use a grid-stride loop, since it may not get exactly {@code threads} threads.
   */
  void launch(Kernel kernel, long threads, long... arguments) {
    stream().launch(kernel, threads, arguments);
  }

  public void launchBlocks(Kernel kernel, long blocks, long... arguments) {
    launch(kernel, Math.max(1, blocks) * BLOCK_THREADS - 1, arguments);
  }

  /**
   * Offers a product to cuBLAS or cuSPARSE, with the stream's handle. Returns whether the library
   * has queued it.
   */
  boolean tryLibrary(BiPredicate<GpuLinearAlgebra, Long> product) {
    GpuLinearAlgebra algebra = gpu().driver().algebra();
    boolean[] queued = {false};
    if (algebra != null) {
      stream().launch(handle -> queued[0] = product.test(algebra, handle));
    }
    return queued[0];
  }

  /** Returns the size of the chunks for data that need not be on the GPU all at once. */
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
