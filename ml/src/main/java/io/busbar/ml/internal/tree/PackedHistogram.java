package io.busbar.ml.internal.tree;

import java.util.stream.IntStream;
import org.apache.spark.unsafe.Platform;

/**
 * A faster, temporary histogram for unweighted regression on all features, the usual case in
 * boosting. One {@code long} holds a bin's label sum in its high bits and its count in its low
 * bits, so a row costs one addition for each feature, and not two. The words are flushed to the
 * real histogram before either part could overflow, so the sums are exact.
 */
final class PackedHistogram {
  /** Packing repays the flush only if each bin gets about this many rows. */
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

  /**
   * Returns whether this is unweighted regression, and the features have at most 256 bins and about
   * equally many.
   */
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

  /**
   * Adds rows. Returns false, and adds nothing, if their labels are so large that too few would fit
   * in a word.
   */
  boolean add(DensePage page, RowContributions contributions, int[] starts, long[] histogram) {
    long count = 0;
    long size = 0;
    for (int i = 0; i < contributions.count; i++) {
      count += contributions.first[i];
      size += Math.abs(contributions.second[i]);
    }
    if (count > countCapacity || size > labelCapacity) {
      flushInto(starts, histogram);
      // Divide the bits so that both parts fill after about the same number of rows.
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

  /**
   * Adds the words to the histogram, and clears them. {@code starts} has each feature's first cell.
   */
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

  /** Checks no bounds, since there is a word for every bin that {@link Binner} returns. */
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
