package io.busbar.ml.internal.tree;

import java.io.Serializable;

/**
 * For one tree and one page: the rows in the tree's sample, grouped by the node that they have
 * reached.
 */
final class BaggedRows implements Serializable {
  private static final long serialVersionUID = 1;

  static final int ROW_BYTES = Character.BYTES + Byte.BYTES;

  /** How many times each row of the page was sampled. Empty if every row was sampled once. */
  private final byte[] sampleCounts;

  /** The sampled rows. They ascend within each node's range. */
  final char[] rowIndices;

  NodeRanges ranges;

  BaggedRows(int rows, byte[] sampleCounts, int root) {
    this.sampleCounts = sampleCounts;
    int count = 0;
    for (int row = 0; row < rows; row++) {
      count += Math.min(1, sampleCount(row));
    }
    rowIndices = new char[count];
    for (int row = 0, at = 0; at < count; row++) {
      rowIndices[at] = (char) row;
      at += Math.min(1, sampleCount(row));
    }
    ranges = new NodeRanges(new int[] {count}, new int[] {root});
  }

  int sampleCount(int row) {
    return sampleCounts.length == 0 ? 1 : sampleCounts[row];
  }

  long bytes() {
    return sampleCounts.length
        + (long) Character.BYTES * rowIndices.length
        + 2L * Integer.BYTES * ranges.ends().length;
  }
}
