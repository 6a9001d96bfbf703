package io.busbar.memory.internal;

import java.util.concurrent.atomic.LongAdder;

/** Adds up the GPU's own time for one kind of work, as the events around each piece give it. */
public final class GpuTimer {
  private final LongAdder nanos = new LongAdder();
  private final LongAdder count = new LongAdder();

  void add(long elapsedNanos) {
    nanos.add(elapsedNanos);
    count.increment();
  }

  public long nanos() {
    return nanos.sum();
  }

  /** Returns how many pieces of work have been seen to finish. */
  public long count() {
    return count.sum();
  }
}
