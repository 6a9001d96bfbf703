package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;

/**
 * Estimates the stored size of a range, in order to size requests. Map statuses hold the size that
 * stock Spark would report, which may differ, so a reader learns the ratio from its replies. A
 * wrong estimate costs only a round trip, or space in the window.
 */
final class RangeSizeEstimator {
  /** Assumed until the first reply: a high compression ratio for LZ4 on rows. */
  private static final double INITIAL_RATIO = 4;

  private static final double MAX_RATIO = 256;

  private double reportedBytes;
  private double storedBytes;

  long estimate(BlockRange range) {
    double ratio = reportedBytes == 0 ? INITIAL_RATIO : storedBytes / reportedBytes;
    return Math.max(1, (long) (ratio * range.estimatedBytes()));
  }

  void observe(BlockRange range, long bytes) {
    reportedBytes += range.estimatedBytes();
    storedBytes += Math.min((double) bytes, MAX_RATIO * range.estimatedBytes());
  }
}
