package io.busbar.memory.internal.cuda;

import io.busbar.memory.internal.NativeBindings;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.function.LongBinaryOperator;
import java.util.function.LongConsumer;
import java.util.function.ToIntFunction;

/**
 * A pool of cuBLAS or cuSPARSE handles for one GPU, with one handle bound to each stream that uses
 * the library. Handles are reused by later streams, because creating one is slow and destroying one
 * synchronizes the whole device. Callers must have the GPU's context current. Thread-safe.
 */
final class LibraryHandles {
  private final Class<?> methods;
  private final String[] files;
  private final ToIntFunction<long[]> create;
  private final LongBinaryOperator setStream;
  private final LongConsumer destroy;
  private final Map<Long, Long> byStream = new HashMap<>();
  private final Queue<Long> idle = new ArrayDeque<>();

  /** {@code files} lists the library's file names, the preferred version first. */
  LibraryHandles(
      Class<?> methods,
      String[] files,
      ToIntFunction<long[]> create,
      LongBinaryOperator setStream,
      LongConsumer destroy) {
    this.methods = methods;
    this.files = files;
    this.create = create;
    this.setStream = setStream;
    this.destroy = destroy;
  }

  /**
   * Returns the stream's handle, or 0 if the library is missing or cannot initialize on this GPU.
   */
  synchronized long of(long stream) {
    return byStream.computeIfAbsent(stream, this::take);
  }

  /** Returns a stream's handle to the pool. The stream's work must have finished. */
  synchronized void forget(long stream) {
    Long handle = byStream.remove(stream);
    if (handle != null && handle != 0) {
      idle.add(handle);
    }
  }

  synchronized boolean anyIdle() {
    return !idle.isEmpty();
  }

  synchronized void close() {
    while (!idle.isEmpty()) {
      destroy.accept(idle.remove());
    }
  }

  private long take(long stream) {
    long[] handle = new long[1];
    if (!idle.isEmpty()) {
      handle[0] = idle.remove();
    } else if (!NativeBindings.bindAny(methods, files) || create.applyAsInt(handle) != 0) {
      return 0;
    }
    GpuLinearAlgebra.check(
        "Setting the stream of a cuBLAS or cuSPARSE handle",
        (int) setStream.applyAsLong(handle[0], stream));
    return handle[0];
  }
}
