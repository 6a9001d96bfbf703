package io.busbar.ml.internal.tree;

import java.io.Serializable;

/** The rows of a page that one tree sees, grouped by the node that they have reached. */
final class BaggedRows implements Serializable {
  private static final long serialVersionUID = 1;

  static final int ROW_BYTES = Character.BYTES + Byte.BYTES;

  /** How often each row of the page counts. Empty if each counts once. */
  private final byte[] times;

  /** Those of each run rise. */
  final char[] order;

  NodeRanges runs;

  BaggedRows(int rows, byte[] times, int root) {
    this.times = times;
    int count = 0;
    for (int row = 0; row < rows; row++) {
      count += Math.min(1, times(row));
    }
    order = new char[count];
    for (int row = 0, at = 0; at < count; row++) {
      order[at] = (char) row;
      at += Math.min(1, times(row));
    }
    runs = new NodeRanges(new int[] {count}, new int[] {root});
  }

  int times(int row) {
    return times.length == 0 ? 1 : times[row];
  }

  long bytes() {
    return times.length
        + (long) Character.BYTES * order.length
        + 2L * Integer.BYTES * runs.ends().length;
  }
}
