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
 * One GPU's handles of one of NVIDIA's libraries: one for each stream that uses it. They are kept
 * for later streams, since making one is slow, and destroying one waits for the whole GPU. Callers
 * are in the GPU's context. Thread-safe.
 */
final class LibraryHandles {
  private final Class<?> methods;
  private final String[] files;
  private final ToIntFunction<long[]> create;
  private final LongBinaryOperator setStream;
  private final LongConsumer destroy;
  private final Map<Long, Long> byStream = new HashMap<>();
  private final Queue<Long> idle = new ArrayDeque<>();

  /** Takes the library's releases, the preferred one first. */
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

  /** Returns 0 if the host lacks the library, or that cannot start on this GPU. */
  synchronized long of(long stream) {
    return byStream.computeIfAbsent(stream, this::take);
  }

  /** Takes back the handle of a stream whose work has ended. */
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
        "Choosing a library's stream", (int) setStream.applyAsLong(handle[0], stream));
    return handle[0];
  }
}
