package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Bins rows, and packs them into pages. */
final class PageWriter {
  /**
   * The budget for a page's bins and its {@link BaggedRows}, which must be on the heap together.
   */
  private static final int PAGE_BYTES = 16 << 20;

  final boolean sparse;

  private final Binner binner;
  private final int width;
  private final int binBytes;
  private final int maxRows;
  private final double[] labels;
  private final double[] weights;
  private final byte[] dense;
  private final byte[] zeroRow;
  private final int[] starts;
  private int[] features = {};
  private char[] entries = {};
  private int rows;
  private int allBits;

  PageWriter(Binner binner, InputSummary inputSummary, int trees) {
    this.binner = binner;
    width = inputSummary.width();
    binBytes = IntStream.of(binner.counts).max().orElseThrow() > 256 ? 2 : 1;
    sparse = inputSummary.density() * SparsePage.ENTRY_BYTES < binBytes;
    long rowBytes =
        (sparse ? 0 : (long) width * binBytes) + (long) trees * BaggedRows.ROW_BYTES + 1;
    long mostRows =
        Math.min(BinnedPage.MAX_ROWS, Arrays.stream(inputSummary.rows()).max().orElseThrow());
    maxRows = (int) Math.max(1, Math.min(mostRows, PAGE_BYTES / rowBytes));
    labels = new double[maxRows];
    weights = new double[inputSummary.weighted() ? maxRows : 0];
    starts = new int[sparse ? maxRows + 1 : 0];
    zeroRow = new byte[sparse ? 0 : width * binBytes];
    dense = new byte[maxRows * zeroRow.length];
    for (int feature = 0; !sparse && feature < width; feature++) {
      put(zeroRow, 0, feature, binner.zeros[feature]);
    }
  }

  void write(BlockPartition part, Consumer<BinnedPage> out) {
    for (RowBlock block : part.blocks()) {
      for (int row = 0; row < block.rows(); row++) {
        if (sparse) {
          addSparse(block, row);
        } else {
          addDense(block, row);
        }
        labels[rows] = block.labels()[row];
        if (weights.length > 0) {
          weights[rows] = block.weight(row);
        }
        rows++;
        if (rows == maxRows || (sparse && starts[rows] > PAGE_BYTES / SparsePage.ENTRY_BYTES)) {
          out.accept(take(part.index()));
        }
      }
    }
    if (rows > 0) {
      out.accept(take(part.index()));
    }
  }

  /** Returns whether every value had a bin. If not, the pages must not be used. */
  boolean allValid() {
    return allBits >= 0;
  }

  private void addDense(RowBlock block, int row) {
    int start = rows * zeroRow.length;
    if (!block.isDense()) {
      System.arraycopy(zeroRow, 0, dense, start, zeroRow.length);
    }
    int bits = 0;
    for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
      int feature = block.column(row, at);
      int bin = binner.of(feature, block.values()[at]);
      bits |= bin;
      put(dense, start, feature, bin);
    }
    allBits |= bits;
  }

  private void put(byte[] target, int start, int feature, int bin) {
    target[start + feature * binBytes] = (byte) bin;
    if (binBytes > 1) {
      target[start + feature * binBytes + 1] = (byte) (bin >> 8);
    }
  }

  private void addSparse(RowBlock block, int row) {
    int count = starts[rows];
    int most = count + block.start(row + 1) - block.start(row);
    if (most > features.length) {
      features = Arrays.copyOf(features, most + most / 2);
      entries = Arrays.copyOf(entries, features.length);
    }
    for (int at = block.start(row), end = block.start(row + 1); at < end; at++) {
      int feature = block.column(row, at);
      int bin = binner.of(feature, block.values()[at]);
      allBits |= bin;
      if (bin != binner.zeros[feature]) {
        features[count] = feature;
        entries[count++] = (char) bin;
      }
    }
    starts[rows + 1] = count;
  }

  private BinnedPage take(int partition) {
    int count = rows;
    rows = 0;
    double[] ownLabels = Arrays.copyOf(labels, count);
    double[] ownWeights = Arrays.copyOf(weights, Math.min(count, weights.length));
    return sparse
        ? new SparsePage(
            partition,
            ownLabels,
            ownWeights,
            Arrays.copyOf(starts, count + 1),
            Arrays.copyOf(features, starts[count]),
            Arrays.copyOf(entries, starts[count]))
        : new DensePage(
            partition, ownLabels, ownWeights, Arrays.copyOf(dense, count * zeroRow.length), width);
  }
}
