package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import java.util.List;

/** Moves the rows of split nodes to their children, and sums each child's labels. */
final class RowPartitioner {
  private final TreeConfig rules;
  private final Binner bins;
  private final int[] rowBins = new int[BinnedPage.MAX_ROWS];
  private final char[] rights = new char[BinnedPage.MAX_ROWS];

  RowPartitioner(TreeConfig rules, Binner bins) {
    this.rules = rules;
    this.bins = bins;
  }

  /**
   * Divides the runs of the buds that have a slot. The children of slot s are number 2s and the
   * next in {@code sums}, and get ids in that order.
   */
  void divide(
      BinnedPage page,
      double[] targets,
      BaggedRows bag,
      List<LearningNode> buds,
      int firstChild,
      double[] sums) {
    bag.runs =
        bag.runs.divided(
            buds,
            firstChild,
            (bud, from, to) -> {
              int middle = partition(page, bag.order, from, to, requireNonNull(bud.node.split));
              sum(page, targets, bag, from, middle, sums, 2 * bud.slot);
              sum(page, targets, bag, middle, to, sums, 2 * bud.slot + 1);
              return middle;
            });
  }

  /** Adds a stretch of a bag's order to the sums of the node at that place. */
  void sum(
      BinnedPage page,
      double[] targets,
      BaggedRows bag,
      int from,
      int to,
      double[] sums,
      int place) {
    int at = place * rules.sumCount();
    long rows = 0;
    if (rules.classes() > 0) {
      for (int i = from; i < to; i++) {
        int row = bag.order[i];
        sums[at + (int) targets[row]] += bag.times(row) * page.weight(row);
        rows += bag.times(row);
      }
    } else {
      double weights = 0;
      double labels = 0;
      double squares = 0;
      for (int i = from; i < to; i++) {
        int row = bag.order[i];
        double weight = bag.times(row) * page.weight(row);
        weights += weight;
        labels += weight * targets[row];
        squares += weight * targets[row] * targets[row];
        rows += bag.times(row);
      }
      sums[at] += weights;
      sums[at + 1] += labels;
      sums[at + 2] += squares;
    }
    sums[at + rules.sumCount() - 1] += (double) rows;
  }

  /**
   * Returns where the right child's rows start. Each row is written to both sides, so no branch is
   * needed.
   */
  private int partition(BinnedPage page, char[] order, int from, int to, TreeNode.Split split) {
    page.binsOf(order, from, to, split.feature(), bins.zeros[split.feature()], rowBins);
    int left = from;
    int right = 0;
    for (int i = from; i < to; i++) {
      char row = order[i];
      int side = split.side(rowBins[i]);
      order[left] = row;
      rights[right] = row;
      left += 1 - side;
      right += side;
    }
    System.arraycopy(rights, 0, order, left, right);
    return left;
  }
}
