package io.busbar.ml.internal.tree;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** A page that has every bin of every row, each in one byte or in two. */
final class DensePage extends BinnedPage {
  private static final long serialVersionUID = 1;
  private static final int CACHE_LINE = 64;
  private static final int MAX_COLUMNS = 64;

  final byte[] bins;
  final int rowBytes;
  private final boolean wide;

  /**
   * Copies of the features that were split on, by feature. A node's rows have a line of the cache
   * each in {@link #bins}, and share lines here. A page that was read from disk makes none.
   */
  private final transient @Nullable Map<Integer, byte[]> columns = new HashMap<>();

  /** Keeps the compiler from dropping the loads that fetch rows ahead. */
  @SuppressWarnings("UnusedVariable")
  private transient int touched;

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
  void binsOf(char[] order, int from, int to, int feature, int zero, int[] out) {
    byte[] column = column(feature);
    if (column == null) {
      super.binsOf(order, from, to, feature, zero, out);
      return;
    }
    for (int i = from; i < to; i++) {
      out[i] = column[order[i]] & 0xff;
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
  void add(RowContributions terms, HistogramLayout layout, int slot, long[] histogram) {
    int[] features = layout.bud(slot).features;
    int[] starts = layout.starts(slot);
    if (features.length * CACHE_LINE >= rowBytes) {
      fetch(terms);
    }
    if (!wide
        && features.length == rowBytes
        && terms.cells.classes() == 0
        && terms.cells.count() == 2) {
      addPairs(terms, starts, histogram);
      return;
    }
    int cells = terms.cells.count();
    for (int i = 0; i < terms.count; i++) {
      int row = terms.rows[i];
      for (int j = 0; j < features.length; j++) {
        terms.add(i, histogram, starts[j] + bin(row, features[j], 0) * cells);
      }
    }
  }

  /**
   * All features and no weights, for rows too few for a {@link PackedHistogram}. It checks no
   * bounds, since the layout has room for every bin that {@link Binner} gives.
   */
  private void addPairs(RowContributions terms, int[] starts, long[] histogram) {
    for (int i = 0; i < terms.count; i++) {
      long row = Platform.BYTE_ARRAY_OFFSET + (long) terms.rows[i] * rowBytes;
      long first = terms.first[i];
      long second = terms.second[i];
      for (int j = 0; j < starts.length; j++) {
        long cell = starts[j] + 2L * (Platform.getByte(bins, row + j) & 0xff);
        long at = Platform.LONG_ARRAY_OFFSET + cell * Long.BYTES;
        Platform.putLong(histogram, at, Platform.getLong(histogram, at) + first);
        Platform.putLong(
            histogram, at + Long.BYTES, Platform.getLong(histogram, at + Long.BYTES) + second);
      }
    }
  }

  /** A node's rows lie apart. In a loop this short, their cache misses overlap. */
  void fetch(RowContributions terms) {
    int sum = 0;
    for (int i = 0; i < terms.count; i++) {
      int start = terms.rows[i] * rowBytes;
      sum += bins[start] + bins[start + Math.min(rowBytes - 1, CACHE_LINE)];
    }
    touched += sum;
  }

  @Override
  public long bytes() {
    return super.bytes()
        + bins.length
        + (wide ? 0 : (long) rows() * Math.min(rowBytes, MAX_COLUMNS));
  }
}
