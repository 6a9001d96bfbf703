package io.busbar.transport.internal;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * How a transport behaves.
 *
 * @param name what peers call this process
 * @param timeout how long a peer may be silent while transfers wait for it
 * @param mayFallBack whether a peer moves to the next link when one does not work
 * @param workers how many shards the peers are spread over, each with a lock and a thread
 * @param alwaysStages whether device memory goes through pinned chunks even beside a direct path
 * @param clock the nanoseconds by which peers are timed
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
   * Which way a message goes, by its size.
   *
   * @param eagerBytes the largest message that is sent without waiting for its receive
   * @param leaseBytes a larger message is read where it lies, if the peer can map that memory
   */
  public record Thresholds(long eagerBytes, long leaseBytes) {
    public static final int MAX_EAGER_BYTES = 64 << 10;

    /** From {@code bin/busbar bench transport --thresholds}. */
    public static final Thresholds MEASURED = new Thresholds(MAX_EAGER_BYTES, 8 << 10);
  }

  /** For a process that is no executor. */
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
