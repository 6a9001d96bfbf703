package io.busbar.it.jobs.programs;

import java.util.Collection;
import java.util.List;

/**
 * What stock Spark repeats of a DataFrame from run to run, besides its rows. It holds for a
 * cluster, where a reducer gets the blocks of a shuffle in any order. It leaves out that adaptive
 * execution may plan by which stage finishes first: {@link Oracle} finds that out by trying.
 *
 * @param isFixed whether each row is in the same partition in every run
 * @param maxPartitions no fewer than it has
 * @param ordered the columns whose values come in the same sequence in each partition. After a
 *     merge join these are its keys, since rows with equal keys stay in the order of their arrival.
 * @param isFromSort whether the order is that of a sort, which the optimizer removes below a join
 *     or a sum
 */
record Layout(boolean isFixed, int maxPartitions, List<String> ordered, boolean isFromSort) {
  static final int MANY = 1000;
  static final Layout OPEN = new Layout(false, MANY, List.of(), false);

  static Layout inOrder(int maxPartitions) {
    return new Layout(true, maxPartitions, Columns.ALL, false);
  }

  static Layout inAnyOrder(int maxPartitions) {
    return new Layout(true, maxPartitions, List.of(), false);
  }

  boolean hasOrder() {
    return isFixed && !ordered.isEmpty();
  }

  boolean hasTotalOrder() {
    return isFixed && ordered.containsAll(Columns.ALL);
  }

  /** Returns the layout after an operator that Spark may put a hash shuffle below. */
  Layout shuffled(SessionSettings settings) {
    // The compressed size of a block depends on the order of its rows.
    boolean sizesRepeat = hasTotalOrder() && !isFromSort;
    return new Layout(
        isFixed && (sizesRepeat || !settings.coalescesBySize()),
        Math.max(maxPartitions, settings.shufflePartitions()),
        List.of(),
        false);
  }

  Layout sortedBy(List<String> columns) {
    return new Layout(isFixed, maxPartitions, columns, true);
  }

  Layout orderedBy(List<String> columns) {
    return new Layout(isFixed, maxPartitions, columns, false);
  }

  /** Returns the layout once some columns are computed anew from the others of their row. */
  Layout replacing(Collection<String> columns) {
    List<String> rest = ordered.stream().filter(name -> !columns.contains(name)).toList();
    return hasTotalOrder() ? this : new Layout(isFixed, maxPartitions, rest, isFromSort);
  }

  /** Returns what holds for the partitions of two inputs together. */
  Layout and(Layout other) {
    return new Layout(
        isFixed && other.isFixed,
        Math.min(MANY, maxPartitions + other.maxPartitions),
        ordered.stream().filter(other.ordered::contains).toList(),
        isFromSort || other.isFromSort);
  }
}
