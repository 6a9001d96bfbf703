package io.busbar.ml.internal.tree;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** A row-major page that stores every feature's bin, in one byte or two. */
final class DensePage extends BinnedPage {
  private static final long serialVersionUID = 1;
  private static final int CACHE_LINE = 64;
  private static final int MAX_COLUMNS = 64;

  final byte[] bins;
  final int rowBytes;
  private final boolean wide;

  /**
   * Column-major copies of the features that were split on. In {@link #bins} each row of a node
   * costs a cache line, whereas here rows share lines. A page that was read from disk makes no
   * copies.
   */
  private final transient @Nullable Map<Integer, byte[]> columns = new HashMap<>();

  /** Keeps the JIT from removing the loads that prefetch rows. */
  @SuppressWarnings("UnusedVariable")
  private transient int prefetchSink;

  DensePage(int partition, double[] labels, double[] weights, byte[] bins, int width) {
    super(partition, labels, weights);
    this.bins = bins;
    rowBytes = bins.length / labels.length;
    wide = rowBytes > width;
  }

  @Override
  int bin(int row, int feature, int zero) {
    int at = row * rowBytes + (wide ? 2 * feature : feature);
    return wide ? (bins[at] & 0xff) | (bins[at + 1] & 0xff) << 8 : bins[at] & 0xff;
  }

  @Override
  void readBins(char[] rowIndices, int from, int to, int feature, int zero, int[] out) {
    byte[] column = column(feature);
    if (column == null) {
      super.readBins(rowIndices, from, to, feature, zero, out);
      return;
    }
    for (int i = from; i < to; i++) {
      out[i] = column[rowIndices[i]] & 0xff;
    }
  }

  private byte @Nullable [] column(int feature) {
    if (columns == null || wide) {
      return null;
    }
    byte[] column = columns.get(feature);
    if (column == null && columns.size() < MAX_COLUMNS) {
      column = new byte[rows()];
      for (int row = 0; row < column.length; row++) {
        column[row] = bins[row * rowBytes + feature];
      }
      columns.put(feature, column);
    }
    return column;
  }

  @Override
  void add(
      RowContributions contributions, HistogramLayout layout, int passIndex, long[] histogram) {
    int[] features = layout.node(passIndex).features;
    int[] starts = layout.starts(passIndex);
    if (features.length * CACHE_LINE >= rowBytes) {
      prefetch(contributions);
    }
    if (!wide
        && features.length == rowBytes
        && contributions.stats.classes() == 0
        && contributions.stats.count() == 2) {
      addPairs(contributions, starts, histogram);
      return;
    }
    int cellsPerBin = contributions.stats.count();
    for (int i = 0; i < contributions.count; i++) {
      int row = contributions.rows[i];
      for (int j = 0; j < features.length; j++) {
        contributions.add(i, histogram, starts[j] + bin(row, features[j], 0) * cellsPerBin);
      }
    }
  }

  /**
   * The fast path for unweighted regression on all features, when the rows are too few for a {@link
   * PackedHistogram}. It checks no bounds, since the layout has a cell for every bin that {@link
   * Binner} returns.
   */
  private void addPairs(RowContributions contributions, int[] starts, long[] histogram) {
    for (int i = 0; i < contributions.count; i++) {
      long row = Platform.BYTE_ARRAY_OFFSET + (long) contributions.rows[i] * rowBytes;
      long first = contributions.first[i];
      long second = contributions.second[i];
      for (int j = 0; j < starts.length; j++) {
        long cell = starts[j] + 2L * (Platform.getByte(bins, row + j) & 0xff);
        long at = Platform.LONG_ARRAY_OFFSET + cell * Long.BYTES;
        Platform.putLong(histogram, at, Platform.getLong(histogram, at) + first);
        Platform.putLong(
            histogram, at + Long.BYTES, Platform.getLong(histogram, at + Long.BYTES) + second);
      }
    }
  }

  /**
   * Loads the rows into the CPU's cache. A node's rows are scattered, and in a loop this short
   * their misses overlap.
   */
  void prefetch(RowContributions contributions) {
    int sum = 0;
    for (int i = 0; i < contributions.count; i++) {
      int start = contributions.rows[i] * rowBytes;
      sum += bins[start] + bins[start + Math.min(rowBytes - 1, CACHE_LINE)];
    }
    prefetchSink += sum;
  }

  @Override
  public long bytes() {
    return super.bytes()
        + bins.length
        + (wide ? 0 : (long) rows() * Math.min(rowBytes, MAX_COLUMNS));
  }
}
