package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.SpillableStore;

/** Binned rows that follow each other in one partition. They never change. */
abstract class BinnedPage implements SpillableStore.Sized {
  private static final long serialVersionUID = 1;

  /** So that a {@code char} names a row. */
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

  /** Takes the bin of 0 in that feature. */
  abstract int bin(int row, int feature, int zero);

  /** Writes the bins of a stretch of a bag's order to the same stretch of {@code out}. */
  void readBins(char[] rowIndices, int from, int to, int feature, int zero, int[] out) {
    for (int i = from; i < to; i++) {
      out[i] = bin(rowIndices[i], feature, zero);
    }
  }

  /** Adds rows to a node's histogram. A sparse page leaves out the bins of 0. */
  abstract void add(
      RowContributions contributions, HistogramLayout layout, int passIndex, long[] histogram);

  @Override
  public long bytes() {
    return (long) Double.BYTES * (labels.length + weights.length);
  }
}
