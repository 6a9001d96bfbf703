package io.busbar.ml.internal.tree;

import java.util.stream.IntStream;
import org.apache.spark.unsafe.Platform;

/**
 * A histogram of all features for a stretch of rows without weights, as boosting mostly has. One
 * word holds a bin's labels above its count, so a row takes one addition for each feature, and not
 * two. The words go to the real histogram before either part could overflow, so the sums are exact.
 */
final class PackedHistogram {
  /** Emptying the words pays only if each has had about so many rows. */
  private static final int ROWS_PER_BIN = 4;

  private final int[] binCounts;
  private final int stride;
  private final long[] words;
  private int countBits;
  private long countCapacity = -1;
  private long labelCapacity;
  private boolean holdsRows;

  PackedHistogram(Binner binner) {
    binCounts = binner.counts;
    stride = IntStream.of(binCounts).max().orElseThrow();
    words = new long[stride * binCounts.length];
  }

  /** Returns whether the features have few enough bins, and about as many each. */
  static boolean appliesTo(Binner binner, BinStatistics stats) {
    var counts = IntStream.of(binner.counts).summaryStatistics();
    return stats.classes() == 0
        && !stats.weighted()
        && counts.getMax() <= 256
        && counts.getMax() * counts.getCount() <= 4 * counts.getSum();
  }

  boolean isWorthwhileFor(long rows) {
    return rows >= (long) ROWS_PER_BIN * stride;
  }

  /** Returns false, and adds nothing, if the labels are so large that too few would fit. */
  boolean add(DensePage page, RowContributions contributions, int[] starts, long[] histogram) {
    long count = 0;
    long size = 0;
    for (int i = 0; i < contributions.count; i++) {
      count += contributions.first[i];
      size += Math.abs(contributions.second[i]);
    }
    if (count > countCapacity || size > labelCapacity) {
      flushInto(starts, histogram);
      // With the bits shared so, both parts fill after about as many rows.
      countBits = Math.max(1, (Long.numberOfLeadingZeros(size / Math.max(1, count)) - 1) / 2);
      long most = (1L << countBits) - 1;
      if (count > most || size > Long.MAX_VALUE >> countBits || !isWorthwhileFor(most)) {
        return false;
      }
      countCapacity = most;
      labelCapacity = Long.MAX_VALUE >> countBits;
    }
    countCapacity -= count;
    labelCapacity -= size;
    holdsRows = true;
    page.prefetch(contributions);
    for (int i = 0; i < contributions.count; i++) {
      addRow(
          page.bins,
          contributions.rows[i],
          (contributions.second[i] << countBits) + contributions.first[i]);
    }
    return true;
  }

  /** Takes where each feature's cells start in the histogram. */
  void flushInto(int[] starts, long[] histogram) {
    long mask = (1L << countBits) - 1;
    for (int feature = 0; holdsRows && feature < binCounts.length; feature++) {
      int from = feature * stride;
      int to = starts[feature];
      for (int bin = 0; bin < binCounts[feature]; bin++) {
        long word = words[from + bin];
        words[from + bin] = 0;
        histogram[to + 2 * bin] += word & mask;
        histogram[to + 2 * bin + 1] += word >> countBits;
      }
    }
    holdsRows = false;
    countCapacity = -1;
  }

  /** Checks no bounds, since the words have room for every bin that {@link Binner} gives. */
  private void addRow(byte[] bins, int row, long term) {
    long[] all = words;
    long step = (long) stride * Long.BYTES;
    int width = binCounts.length;
    long from = Platform.BYTE_ARRAY_OFFSET + (long) row * width;
    long base = Platform.LONG_ARRAY_OFFSET;
    for (int feature = 0; feature < width; feature++, base += step) {
      long at = base + (long) (Platform.getByte(bins, from + feature) & 0xff) * Long.BYTES;
      Platform.putLong(all, at, Platform.getLong(all, at) + term);
    }
  }
}
