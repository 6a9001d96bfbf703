package io.busbar.collectives.internal.plan;

import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Where the ranks are. Ranks with equal numbers share an executor, or a host.
 *
 * @param sharesMemory whether all are on one host, and can map each other's memory
 * @param anyGpu whether a rank may pass device memory
 * @param sharesGpu whether several executors take turns on one GPU
 */
public record Topology(
    int[] executors, int[] hosts, boolean sharesMemory, boolean anyGpu, boolean sharesGpu) {
  /** Returns the topology of ranks that each have a host to themselves. */
  public static Topology flat(int size) {
    int[] distinct = IntStream.range(0, size).toArray();
    return new Topology(distinct, distinct, false, false, false);
  }

  public int size() {
    return executors.length;
  }

  /** Returns a rank that is as far from rank 0 as any. */
  public int farthest() {
    return IntStream.range(1, size())
        .boxed()
        .max(
            Comparator.comparing((Integer rank) -> hosts[rank] != hosts[0])
                .thenComparing(rank -> executors[rank] != executors[0]))
        .orElse(0);
  }

  /** Returns what groups ranks, the closest first. */
  List<IntUnaryOperator> levels() {
    return List.of(rank -> executors[rank], rank -> hosts[rank]);
  }
}
