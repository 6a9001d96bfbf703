package io.busbar.sql.internal.filter;

import java.util.Map;
import java.util.WeakHashMap;

/**
 * Limits the driver's heap that collected keys and unfinished filters take, for all queries
 * together. A finished filter is a broadcast variable, which Spark limits and evicts itself.
 */
final class DriverKeyMemory {
  static final DriverKeyMemory SHARED = new DriverKeyMemory(Runtime.getRuntime().maxMemory() / 8);

  private final long limitBytes;

  /**
   * The bytes of each owner. The keys are weak, since nothing tells a plan that its query has
   * failed or was cancelled.
   */
  private final Map<Object, Long> held = new WeakHashMap<>();

  DriverKeyMemory(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  long limitBytes() {
    return limitBytes;
  }

  /** Reserves all of the bytes, or returns false and reserves none. */
  synchronized boolean acquire(Object owner, long bytes) {
    if (held.values().stream().mapToLong(Long::longValue).sum() + bytes > limitBytes) {
      return false;
    }
    held.merge(owner, bytes, Long::sum);
    return true;
  }

  synchronized void releaseAll(Object owner) {
    held.remove(owner);
  }
}
