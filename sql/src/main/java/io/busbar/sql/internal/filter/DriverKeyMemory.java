package io.busbar.sql.internal.filter;

import java.util.Map;
import java.util.WeakHashMap;

/**
 * Bounds the heap that keys and unfinished filters take on the driver, for all queries together.
 * Finished filters are broadcasts, which Spark bounds and evicts itself.
 */
final class DriverKeyMemory {
  static final DriverKeyMemory SHARED = new DriverKeyMemory(Runtime.getRuntime().maxMemory() / 8);

  private final long limitBytes;

  /** Weak, since nothing tells a plan that its query has failed or was cancelled. */
  private final Map<Object, Long> held = new WeakHashMap<>();

  DriverKeyMemory(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  long limitBytes() {
    return limitBytes;
  }

  /** Grants all the bytes or none. */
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
