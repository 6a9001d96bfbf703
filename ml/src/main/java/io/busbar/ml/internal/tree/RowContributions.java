package io.busbar.ml.internal.tree;

/** What some rows of a page add to each feature's bin, as {@link BinStatistics} lays that out. */
final class RowContributions {
  /** So few rows stay in the cache, between their first touch and their use. */
  static final int ROWS = 128;

  final BinStatistics stats;
  final int[] rows = new int[ROWS];

  /** The cell that each row's first term goes to. */
  final int[] firstCells = new int[ROWS];

  final long[] first = new long[ROWS];
  final long[] second = new long[ROWS];
  final long[] third = new long[ROWS];
  int count;

  RowContributions(BinStatistics stats) {
    this.stats = stats;
  }

  /** Takes a stretch of a bag's order. */
  void load(BinnedPage page, double[] targets, BaggedRows bagged, int from, int to) {
    count = to - from;
    boolean numbers = stats.classes() == 0;
    for (int i = 0; i < count; i++) {
      int row = bagged.rowIndices[from + i];
      long sampleCount = bagged.sampleCount(row);
      double weight = page.weight(row);
      rows[i] = row;
      first[i] = sampleCount * (long) (weight * stats.weightScale());
      firstCells[i] = numbers ? 0 : (int) targets[row];
      second[i] =
          numbers ? sampleCount * (long) (weight * targets[row] * stats.labelScale()) : sampleCount;
      third[i] = sampleCount;
    }
  }

  /** Adds row i to the bin whose cells start at {@code at}. */
  void add(int i, long[] histogram, int at) {
    histogram[at + firstCells[i]] += first[i];
    if (stats.terms() > 1) {
      histogram[at + stats.second()] += second[i];
    }
    if (stats.terms() > 2) {
      histogram[at + stats.second() + 1] += third[i];
    }
  }
}
