package io.busbar.ml.internal.tree;

import java.util.Arrays;

/** A page in CSR form, which omits the entries that are in their feature's bin for 0. */
final class SparsePage extends BinnedPage {
  private static final long serialVersionUID = 1;

  static final int ENTRY_BYTES = Integer.BYTES + Character.BYTES;

  /**
   * Row r has the entries from {@code starts[r]} up to {@code starts[r + 1]}, by ascending feature.
   */
  private final int[] starts;

  private final int[] features;
  private final char[] bins;

  SparsePage(
      int partition, double[] labels, double[] weights, int[] starts, int[] features, char[] bins) {
    super(partition, labels, weights);
    this.starts = starts;
    this.features = features;
    this.bins = bins;
  }

  @Override
  int bin(int row, int feature, int zero) {
    int at = Arrays.binarySearch(features, starts[row], starts[row + 1], feature);
    return at < 0 ? zero : bins[at];
  }

  @Override
  void add(
      RowContributions contributions, HistogramLayout layout, int passIndex, long[] histogram) {
    int[] startOf = layout.startsByFeature(passIndex);
    int cellsPerBin = contributions.stats.count();
    for (int i = 0; i < contributions.count; i++) {
      int row = contributions.rows[i];
      for (int at = starts[row]; at < starts[row + 1]; at++) {
        int start = startOf[features[at]];
        if (start != HistogramLayout.ABSENT) {
          contributions.add(i, histogram, start + bins[at] * cellsPerBin);
        }
      }
    }
  }

  @Override
  public long bytes() {
    return super.bytes() + (long) Integer.BYTES * starts.length + (long) ENTRY_BYTES * bins.length;
  }
}
