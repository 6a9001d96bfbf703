package io.busbar.memory.internal.cuda;

import java.util.concurrent.atomic.LongAdder;

/** Accumulates GPU time for one kind of work (kernels or copies), as measured by CUDA events. */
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

  /** Returns how many operations have been queued, including those too small to be timed. */
  public long count() {
    return count.sum();
  }
}
