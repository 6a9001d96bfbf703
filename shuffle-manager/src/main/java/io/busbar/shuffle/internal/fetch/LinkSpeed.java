package io.busbar.shuffle.internal.fetch;

import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Judges whether compressing replies to one peer pays. It does when even the fastest of the recent
 * large replies went slower than LZ4 works. The fastest, because a busy CPU slows some replies on
 * any link, but a slow link slows all. Thread-safe.
 */
final class LinkSpeed {
  private static final double SLOW_BYTES_PER_NANO = 0.25;
  private static final int MIN_SAMPLE_BYTES = 96 << 10;
  private static final int SLOW_REPLIES = 16;

  /** Shared memory and RDMA are never slower than LZ4. */
  private static final Set<String> TCP_PATHS = Set.of("netty", "ucx/tcp");

  /** The time that a round trip and its wake-ups may take, which compression would not shorten. */
  private static final long LATENCY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  private int slowInARow;

  synchronized void record(String path, long bytes, long nanos) {
    if (bytes >= MIN_SAMPLE_BYTES && TCP_PATHS.contains(path)) {
      slowInARow =
          bytes < (nanos - LATENCY_NANOS) * SLOW_BYTES_PER_NANO
              ? Math.min(SLOW_REPLIES, slowInARow + 1)
              : 0;
    }
  }

  synchronized boolean isSlow() {
    return slowInARow == SLOW_REPLIES;
  }
}
