package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;

/** Moves the rows of split nodes to their children, and sums each child's labels. */
final class Divider {
  private final Rules rules;
  private final Bins bins;
  private final int[] rowBins = new int[Page.MAX_ROWS];
  private final char[] rights = new char[Page.MAX_ROWS];

  Divider(Rules rules, Bins bins) {
    this.rules = rules;
    this.bins = bins;
  }

  /**
   * Divides the runs of the buds that have a slot. The children of slot s are number 2s and the
   * next in {@code sums}, and get ids in that order, after those of {@code buds}.
   */
  void divide(Page page, double[] targets, Bag bag, List<Bud> buds, double[] sums) {
    int[] ids = new int[2 * bag.buds.length];
    int[] ends = new int[ids.length];
    int runs = 0;
    for (int run = 0; run < bag.buds.length; run++) {
      Bud bud = buds.get(bag.buds[run]);
      int from = bag.start(run);
      int to = bag.ends[run];
      if (bud.slot == Bud.IDLE) {
        ids[runs] = bud.id;
        ends[runs++] = to;
        continue;
      }
      int middle = partition(page, bag.order, from, to, requireNonNull(bud.node.split));
      for (int child = 2 * bud.slot, end = middle; from < to; child++, from = end, end = to) {
        if (from < end) {
          sum(page, targets, bag, from, end, sums, child);
          ids[runs] = buds.size() + child;
          ends[runs++] = end;
        }
      }
    }
    bag.buds = Arrays.copyOf(ids, runs);
    bag.ends = Arrays.copyOf(ends, runs);
  }

  /** Adds a stretch of a bag's order to the sums of the node at that place. */
  void sum(Page page, double[] targets, Bag bag, int from, int to, double[] sums, int place) {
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
  private int partition(Page page, char[] order, int from, int to, Node.Split split) {
    int feature = split.feature();
    int zero = bins.zeros[feature];
    for (int i = from; i < to; i++) {
      rowBins[i] = page.bin(order[i], feature, zero);
    }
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
