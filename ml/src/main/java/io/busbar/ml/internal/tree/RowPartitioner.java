package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import java.util.List;

/** Moves the rows of split nodes to their children on the CPU, and computes each child's sums. */
final class RowPartitioner {
  private final TreeConfig config;
  private final Binner binner;
  private final int[] rowBins = new int[BinnedPage.MAX_ROWS];
  private final char[] rights = new char[BinnedPage.MAX_ROWS];

  RowPartitioner(TreeConfig config, Binner binner) {
    this.config = config;
    this.binner = binner;
  }

  /**
   * Splits the ranges of the nodes in the running pass. The children of the node with pass index i
   * are entries {@code 2 * i} and the next in {@code sums}, and get their ids in that order.
   */
  void splitRanges(
      BinnedPage page,
      double[] targets,
      BaggedRows bagged,
      List<LearningNode> nodes,
      int firstChild,
      double[] sums) {
    bagged.ranges =
        bagged.ranges.afterSplits(
            nodes,
            firstChild,
            (node, from, to) -> {
              int middle =
                  partition(page, bagged.rowIndices, from, to, requireNonNull(node.treeNode.split));
              sum(page, targets, bagged, from, middle, sums, 2 * node.passIndex);
              sum(page, targets, bagged, middle, to, sums, 2 * node.passIndex + 1);
              return middle;
            });
  }

  /** Adds a range of {@link BaggedRows#rowIndices} to entry {@code place} of {@code sums}. */
  void sum(
      BinnedPage page,
      double[] targets,
      BaggedRows bagged,
      int from,
      int to,
      double[] sums,
      int place) {
    int at = place * config.sumCount();
    long rows = 0;
    if (config.classes() > 0) {
      for (int i = from; i < to; i++) {
        int row = bagged.rowIndices[i];
        sums[at + (int) targets[row]] += bagged.sampleCount(row) * page.weight(row);
        rows += bagged.sampleCount(row);
      }
    } else {
      double weights = 0;
      double labels = 0;
      double squares = 0;
      for (int i = from; i < to; i++) {
        int row = bagged.rowIndices[i];
        double weight = bagged.sampleCount(row) * page.weight(row);
        weights += weight;
        labels += weight * targets[row];
        squares += weight * targets[row] * targets[row];
        rows += bagged.sampleCount(row);
      }
      sums[at] += weights;
      sums[at + 1] += labels;
      sums[at + 2] += squares;
    }
    sums[at + config.sumCount() - 1] += (double) rows;
  }

  /**
   * Partitions a range stably, and returns where the right child's rows start. Each row is written
   * to both sides, to avoid a branch.
   */
  private int partition(
      BinnedPage page, char[] rowIndices, int from, int to, TreeNode.Split split) {
    page.readBins(rowIndices, from, to, split.feature(), binner.zeros[split.feature()], rowBins);
    int left = from;
    int right = 0;
    for (int i = from; i < to; i++) {
      char row = rowIndices[i];
      int side = split.side(rowBins[i]);
      rowIndices[left] = row;
      rights[right] = row;
      left += 1 - side;
      right += side;
    }
    System.arraycopy(rights, 0, rowIndices, left, right);
    return left;
  }
}
