package io.busbar.collectives.internal.schedule;

import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Where the ranks are. Ranks with equal numbers share an executor, or a host.
 *
 * @param sharesMemory whether all are on one host, and can map each other's memory
 * @param gpus a number for each rank's GPU, or {@link #NO_GPU}
 * @param domains equal for ranks that can lease their memory to each other's kernels
 * @param anyGpu whether a rank may pass device memory
 * @param sharesGpu whether several executors take turns on one GPU
 */
public record Topology(
    int[] executors,
    int[] hosts,
    boolean sharesMemory,
    int[] gpus,
    int[] domains,
    boolean anyGpu,
    boolean sharesGpu) {
  public static final int NO_GPU = -1;

  public static Topology of(
      int[] executors, int[] hosts, boolean sharesMemory, int[] gpus, int[] domains) {
    List<Integer> withGpu =
        IntStream.range(0, gpus.length).filter(rank -> gpus[rank] != NO_GPU).boxed().toList();
    boolean sharesGpu =
        withGpu.stream().map(rank -> gpus[rank]).distinct().count()
            < withGpu.stream().map(rank -> List.of(gpus[rank], executors[rank])).distinct().count();
    return new Topology(
        executors, hosts, sharesMemory, gpus, domains, !withGpu.isEmpty(), sharesGpu);
  }

  public static Topology withoutGpus(int[] executors, int[] hosts, boolean sharesMemory) {
    int[] none = IntStream.of(executors).map(executor -> NO_GPU).toArray();
    return of(executors, hosts, sharesMemory, none, executors);
  }

  /** Returns the topology of ranks that each have a host to themselves. */
  public static Topology flat(int size) {
    int[] distinct = IntStream.range(0, size).toArray();
    return withoutGpus(distinct, distinct, false);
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
