package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.SpillableStore;

/**
 * Consecutive rows of one partition, with each feature replaced by its bin. The rows never change.
 */
abstract class BinnedPage implements SpillableStore.Sized {
  private static final long serialVersionUID = 1;

  /** So that a row's index fits in a {@code char}. */
  static final int MAX_ROWS = 1 << 16;

  final int partition;
  final double[] labels;

  /** Empty if all are 1. */
  final double[] weights;

  BinnedPage(int partition, double[] labels, double[] weights) {
    this.partition = partition;
    this.labels = labels;
    this.weights = weights;
  }

  final int rows() {
    return labels.length;
  }

  final double weight(int row) {
    return weights.length == 0 ? 1 : weights[row];
  }

  /** Returns a row's bin in a feature. {@code zero} is that feature's bin for the value 0. */
  abstract int bin(int row, int feature, int zero);

  /** For each i in the range, sets {@code out[i]} to the bin of row {@code rowIndices[i]}. */
  void readBins(char[] rowIndices, int from, int to, int feature, int zero, int[] out) {
    for (int i = from; i < to; i++) {
      out[i] = bin(rowIndices[i], feature, zero);
    }
  }

  /** Adds rows to a node's histogram. A sparse page skips the bins of the value 0. */
  abstract void add(
      RowContributions contributions, HistogramLayout layout, int passIndex, long[] histogram);

  @Override
  public long bytes() {
    return (long) Double.BYTES * (labels.length + weights.length);
  }
}
