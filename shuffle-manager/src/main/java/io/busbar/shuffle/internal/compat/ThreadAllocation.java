package io.busbar.shuffle.internal.compat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Optional;
import java.util.function.LongSupplier;

/**
 * Measures the heap that a thread has allocated, which is an upper bound on the size of the objects
 * that it has created.
 */
public final class ThreadAllocation {
  private ThreadAllocation() {}

  /** Returns the calling thread's running total, or nothing where the JVM does not count it. */
  public static Optional<LongSupplier> counter() {
    return ManagementFactory.getThreadMXBean() instanceof ThreadMXBean threads
            && threads.isThreadAllocatedMemorySupported()
            && threads.getCurrentThreadAllocatedBytes() >= 0
        ? Optional.of(threads::getCurrentThreadAllocatedBytes)
        : Optional.empty();
  }
}
