package io.busbar.shuffle.internal.fetch;

/**
 * Judges whether compressing replies to one peer pays. It does when even the fastest of the recent
 * large replies went slower than LZ4 works. The fastest, because a busy CPU slows some replies on
 * any link, but a slow link slows all. Thread-safe.
 */
final class LinkSpeed {
  private static final double SLOW_BYTES_PER_NANO = 0.25;
  private static final int MIN_SAMPLE_BYTES = 96 << 10;
  private static final int SLOW_REPLIES = 16;

  private int slowInARow;

  synchronized void record(long bytes, long nanos) {
    if (bytes >= MIN_SAMPLE_BYTES) {
      slowInARow = bytes < nanos * SLOW_BYTES_PER_NANO ? Math.min(SLOW_REPLIES, slowInARow + 1) : 0;
    }
  }

  synchronized boolean isSlow() {
    return slowInARow == SLOW_REPLIES;
  }
}
