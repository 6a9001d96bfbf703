package io.busbar.memory.internal.cuda;

import java.util.concurrent.atomic.LongAdder;

/** Adds up the GPU's own time for one kind of work, as the events around each piece give it. */
public final class GpuTimer {
  private final LongAdder nanos = new LongAdder();
  private final LongAdder count = new LongAdder();

  void add(long elapsedNanos) {
    nanos.add(elapsedNanos);
  }

  void started() {
    count.increment();
  }

  public long nanos() {
    return nanos.sum();
  }

  /** Returns how many pieces of work have been queued, also those too small to be timed. */
  public long count() {
    return count.sum();
  }
}
