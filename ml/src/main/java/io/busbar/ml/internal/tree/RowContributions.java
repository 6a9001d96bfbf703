package io.busbar.ml.internal.tree;

/**
 * For a batch of rows, the fixed-point terms that each adds to its bin of every feature, in the
 * format of {@link BinStatistics}.
 */
final class RowContributions {
  /** The batch is small enough to stay in the CPU's cache between its prefetch and its use. */
  static final int ROWS = 128;

  final BinStatistics stats;
  final int[] rows = new int[ROWS];

  /**
   * The cell within a bin that each row's first term is added to: its class, or 0 for regression.
   */
  final int[] firstCells = new int[ROWS];

  final long[] first = new long[ROWS];
  final long[] second = new long[ROWS];
  final long[] third = new long[ROWS];
  int count;

  RowContributions(BinStatistics stats) {
    this.stats = stats;
  }

  /** Loads the rows in a range of {@link BaggedRows#rowIndices}. */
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
