package io.busbar.shuffle.internal.compat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Optional;
import java.util.function.LongSupplier;

/** The heap that a thread has allocated: an upper bound on what its new objects hold. */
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
