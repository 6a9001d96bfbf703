package io.busbar.transport.internal;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * The configuration of a {@link Transport}.
 *
 * @param name how peers refer to this process in logs and errors
 * @param timeout how long a peer may be silent while transfers wait for it
 * @param mayFallBack whether a peer moves to the next link when one does not work
 * @param workers the number of shards, each of which has a lock and a progress thread
 * @param alwaysStages whether device memory is staged through pinned chunks even if it has a direct
 *     path
 * @param clock the nanosecond clock for timeouts, which tests replace
 */
public record TransportOptions(
    String name,
    Duration timeout,
    boolean mayFallBack,
    int workers,
    Thresholds thresholds,
    boolean alwaysStages,
    FallbackListener fallbacks,
    LongSupplier clock) {
  /**
   * The message sizes at which the protocol changes.
   *
   * @param eagerBytes the largest message that is sent without waiting for its receive
   * @param leaseBytes a larger message is leased, which means read in place, if the peer can map
   *     its memory
   */
  public record Thresholds(long eagerBytes, long leaseBytes) {
    public static final int MAX_EAGER_BYTES = 64 << 10;

    /** Chosen by {@code bin/busbar bench transport --thresholds}. */
    public static final Thresholds MEASURED = new Thresholds(MAX_EAGER_BYTES, 8 << 10);
  }

  /** Uses defaults that suit a process other than an executor, such as a benchmark. */
  public TransportOptions(String name, Duration timeout, int workers, Thresholds thresholds) {
    this(
        name,
        timeout,
        true,
        workers,
        thresholds,
        false,
        FallbackListener.LOG_ONLY,
        System::nanoTime);
  }
}
