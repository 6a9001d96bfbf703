package io.busbar.ml.internal.tree;

import java.util.Arrays;

/** Fills histograms on the CPU. */
final class HostHistograms {
  private final BinnedRows rows;
  private long[] histogram = {};

  HostHistograms(BinnedRows rows) {
    this.rows = rows;
  }

  /** Returns an array that starts with the layout's cells. It is valid until the next call. */
  long[] fill(HistogramLayout layout, BinStatistics cells) {
    histogram = histogram.length < layout.length() ? new long[layout.length()] : histogram;
    Arrays.fill(histogram, 0, layout.length(), 0);
    var terms = new RowContributions(cells);
    boolean allFeatures = layout.bud(0).features.length == rows.bins.counts.length;
    PackedHistogram tally =
        allFeatures && !rows.sparse && PackedHistogram.suits(rows.bins, cells)
            ? new PackedHistogram(rows.bins)
            : null;
    long[] totals = new long[rows.sparse ? layout.buds().size() * cells.count() : 0];
    rows.forRuns(
        layout.buds(),
        (page, targets, bag, slot, start, end) -> {
          PackedHistogram packed = tally != null && tally.paysFor(end - start) ? tally : null;
          for (int from = start; from < end; from += RowContributions.ROWS) {
            terms.load(page, targets, bag, from, Math.min(end, from + RowContributions.ROWS));
            if (packed == null
                || !packed.add((DensePage) page, terms, layout.starts(slot), histogram)) {
              page.add(terms, layout, slot, histogram);
            }
            for (int i = 0; rows.sparse && i < terms.count; i++) {
              terms.add(i, totals, slot * cells.count());
            }
          }
          if (packed != null) {
            packed.emptyInto(layout.starts(slot), histogram);
          }
        });
    for (int slot = 0; rows.sparse && slot < layout.buds().size(); slot++) {
      fillZeros(layout, slot, cells.count(), totals);
    }
    return histogram;
  }

  /** Gives the bin of 0 what the others lack of the node's total. */
  private void fillZeros(HistogramLayout layout, int slot, int cells, long[] totals) {
    int[] features = layout.bud(slot).features;
    for (int j = 0; j < features.length; j++) {
      int start = layout.starts(slot)[j];
      for (int cell = 0; cell < cells; cell++) {
        long rest = totals[slot * cells + cell];
        for (int bin = 0; bin < rows.bins.counts[features[j]]; bin++) {
          rest -= histogram[start + bin * cells + cell];
        }
        histogram[start + rows.bins.zeros[features[j]] * cells + cell] = rest;
      }
    }
  }
}
