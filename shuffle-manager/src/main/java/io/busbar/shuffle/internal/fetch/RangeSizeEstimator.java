package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;

/**
 * Foretells how large a range is stored. Map statuses hold compressed sizes, so a reader learns the
 * ratio from its replies. A wrong guess costs a round trip, or room in the window, and no more.
 */
final class RangeSizeEstimator {
  /** What LZ4 commonly makes of rows, at best. */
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
