package io.busbar.ml.internal.tree;

import java.util.Arrays;

/** Builds histograms on the CPU. */
final class HostHistograms {
  private final BinnedRows rows;
  private long[] histogram = {};

  HostHistograms(BinnedRows rows) {
    this.rows = rows;
  }

  /** Returns an array that starts with the layout's histograms. It is valid until the next call. */
  long[] fill(HistogramLayout layout, BinStatistics stats) {
    histogram = histogram.length < layout.length() ? new long[layout.length()] : histogram;
    Arrays.fill(histogram, 0, layout.length(), 0);
    var contributions = new RowContributions(stats);
    boolean allFeatures = layout.node(0).features.length == rows.binner.counts.length;
    PackedHistogram packed =
        allFeatures && !rows.sparse && PackedHistogram.appliesTo(rows.binner, stats)
            ? new PackedHistogram(rows.binner)
            : null;
    long[] totals = new long[rows.sparse ? layout.nodes().size() * stats.count() : 0];
    rows.forEachRange(
        layout.nodes(),
        (page, targets, bagged, passIndex, start, end) -> {
          PackedHistogram forRange =
              packed != null && packed.isWorthwhileFor(end - start) ? packed : null;
          for (int from = start; from < end; from += RowContributions.ROWS) {
            contributions.load(
                page, targets, bagged, from, Math.min(end, from + RowContributions.ROWS));
            if (forRange == null
                || !forRange.add(
                    (DensePage) page, contributions, layout.starts(passIndex), histogram)) {
              page.add(contributions, layout, passIndex, histogram);
            }
            for (int i = 0; rows.sparse && i < contributions.count; i++) {
              contributions.add(i, totals, passIndex * stats.count());
            }
          }
          if (forRange != null) {
            forRange.flushInto(layout.starts(passIndex), histogram);
          }
        });
    for (int passIndex = 0; rows.sparse && passIndex < layout.nodes().size(); passIndex++) {
      fillZeros(layout, passIndex, stats.count(), totals);
    }
    return histogram;
  }

  /**
   * Sparse pages skip zeros, so this sets each feature's bin for 0 to the node's total minus the
   * other bins.
   */
  private void fillZeros(HistogramLayout layout, int passIndex, int cellsPerBin, long[] totals) {
    int[] features = layout.node(passIndex).features;
    for (int j = 0; j < features.length; j++) {
      int start = layout.starts(passIndex)[j];
      for (int cell = 0; cell < cellsPerBin; cell++) {
        long rest = totals[passIndex * cellsPerBin + cell];
        for (int bin = 0; bin < rows.binner.counts[features[j]]; bin++) {
          rest -= histogram[start + bin * cellsPerBin + cell];
        }
        histogram[start + rows.binner.zeros[features[j]] * cellsPerBin + cell] = rest;
      }
    }
  }
}
