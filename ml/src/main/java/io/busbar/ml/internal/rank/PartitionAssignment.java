package io.busbar.ml.internal.rank;

import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Assigns partitions to ranks. It balances their sizes, and keeps a partition on the executor that
 * has cached it where the balance allows.
 */
final class PartitionAssignment {
  static final int NONE = -1;

  private PartitionAssignment() {}

  /**
   * Returns the rank of each partition, or {@link #NONE} for an empty partition.
   *
   * @param holders the executor that has cached each partition, or {@link #NONE}
   * @param executors the executor of each rank
   */
  static int[] assign(long[] sizes, int[] holders, int[] executors) {
    long[] loads = new long[executors.length];
    Comparator<Integer> byLoad =
        Comparator.<Integer>comparingLong(rank -> loads[rank]).thenComparing(rank -> rank);
    Map<Integer, PriorityQueue<Integer>> ranksOf = new HashMap<>();
    for (int rank = 0; rank < executors.length; rank++) {
      ranksOf.computeIfAbsent(executors[rank], e -> new PriorityQueue<>(byLoad)).add(rank);
    }
    List<Integer> largestFirst =
        IntStream.range(0, sizes.length)
            .filter(partition -> sizes[partition] > 0)
            .boxed()
            .sorted(Comparator.comparingLong(partition -> -sizes[partition]))
            .toList();

    int[] owners = new int[sizes.length];
    Arrays.fill(owners, NONE);
    double fair = (double) LongStream.of(sizes).sum() / executors.length;
    for (int partition : largestFirst) {
      PriorityQueue<Integer> localRanks = ranksOf.get(holders[partition]);
      if (localRanks != null
          && (loads[localRanks.element()] == 0
              || loads[localRanks.element()] + sizes[partition] / 2.0 <= fair)) {
        owners[partition] = assignToLeastLoaded(localRanks, loads, sizes[partition]);
      }
    }
    PriorityQueue<Integer> all = new PriorityQueue<>(byLoad);
    IntStream.range(0, executors.length).forEach(all::add);
    for (int partition : largestFirst) {
      if (owners[partition] == NONE) {
        owners[partition] = assignToLeastLoaded(all, loads, sizes[partition]);
      }
    }
    return owners;
  }

  /** Adds {@code size} to the least loaded of these ranks, and returns that rank. */
  private static int assignToLeastLoaded(PriorityQueue<Integer> ranks, long[] loads, long size) {
    int rank = ranks.remove();
    loads[rank] += size;
    ranks.add(rank);
    return rank;
  }
}
