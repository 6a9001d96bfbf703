package io.busbar.ml.internal.tree;

import org.apache.spark.unsafe.Platform;

/** A page that has every bin of every row, each in one byte or in two. */
final class DensePage extends Page {
  private static final long serialVersionUID = 1;
  private static final int CACHE_LINE = 64;

  final byte[] bins;
  final int rowBytes;
  private final boolean wide;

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
  void add(Terms terms, Layout layout, int slot, long[] histogram) {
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
   * The usual case of boosting, where most of its time goes: all features, no weights. It checks no
   * bounds, since the layout has room for every bin that {@link Bins} gives.
   */
  private void addPairs(Terms terms, int[] starts, long[] histogram) {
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
  private void fetch(Terms terms) {
    int sum = 0;
    for (int i = 0; i < terms.count; i++) {
      int start = terms.rows[i] * rowBytes;
      sum += bins[start] + bins[start + Math.min(rowBytes - 1, CACHE_LINE)];
    }
    touched += sum;
  }

  @Override
  public long bytes() {
    return super.bytes() + bins.length;
  }
}
