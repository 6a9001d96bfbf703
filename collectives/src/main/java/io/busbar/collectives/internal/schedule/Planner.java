package io.busbar.collectives.internal.schedule;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;

/**
 * Chooses the algorithm of each call, and builds and caches this rank's schedule for it. A choice
 * depends only on the call, the topology, the tuning and the agreed costs, so ranks that agree on
 * the call choose alike. Not thread-safe.
 *
 * <p>A large element-wise call is cut into windows, with a schedule for each. So data is still in
 * the CPU's cache when it is sent back after its reduction, and the levels of a tree work as a
 * pipeline.
 */
public final class Planner {
  private static final int MAX_CACHED = 32;
  private static final int MAX_FLAT_COUNT = 64;

  private final RankSubset everyone;
  private final Topology topology;
  private final Tuning tuning;
  private final List<IntUnaryOperator> levels;
  private final Map<Object, Schedule> cache = new HashMap<>();

  private CostModel costs = CostModel.FIXED;

  private record AllReduce(long count, int elementBytes, boolean onDevice) {}

  private record Average(AllReduce call) {}

  private record Among(List<Integer> ranks, AllReduce call) {}

  private record Rooted(boolean reduces, int root, long count, boolean streams) {}

  private record Tiny(long count) {}

  private record Scan(long count) {}

  private record AllGather(BlockLayout blocks, boolean small) {}

  private record ReduceScatter(BlockLayout blocks) {}

  private record Star(boolean gathers, int root, BlockLayout blocks, long count) {}

  private record AllToAll(BlockLayout out, BlockLayout in) {}

  public Planner(int rank, Topology topology, Tuning tuning) {
    everyone = RankSubset.everyone(rank, topology.size());
    this.topology = topology;
    this.tuning = tuning;
    levels = tuning.deterministic() ? List.of() : topology.levels();
  }

  /** Returns whether the algorithm of an allreduce is chosen by the measured costs of the links. */
  public boolean choosesByCost() {
    return tuning.algorithm() == Algorithm.AUTO && !tuning.deterministic() && topology.size() > 1;
  }

  public void setCosts(CostModel agreed) {
    costs = agreed;
    cache.clear();
  }

  /** Returns the window of an allreduce. Its edges decide the order of each element's sum. */
  public long allReduceWindowBytes(Placement placement) {
    long partBytes;
    if (tuning.deterministic()) {
      partBytes = tuning.networkChunkBytes();
    } else if (topology.sharesMemory() && !topology.anyGpu()) {
      // Small parts are still in the cache when they go back; but more ranks take longer to meet.
      partBytes = Math.min(tuning.sharedChunkBytes(), (long) everyone.size() * tuning.frameBytes());
    } else {
      partBytes = tuning.chunkBytes(topology, placement);
    }
    return partBytes * everyone.size();
  }

  /** Returns whether an allreduce is so small that its schedule fits one-sided slots. */
  public boolean isSmall(long bytes) {
    return bytes == 0
        || (bytes <= tuning.slotBytes()
            && (tuning.algorithm() == Algorithm.AUTO || tuning.algorithm() == Algorithm.BUTTERFLY));
  }

  /** Returns whether device memory is better summed on the host than in the GPU's time slices. */
  public boolean prefersHost(long bytes) {
    return topology.sharesGpu()
        && tuning.algorithm() == Algorithm.AUTO
        && bytes <= tuning.networkChunkBytes();
  }

  public Schedule allReduce(long count, int elementBytes, boolean onDevice) {
    return cached(
        new AllReduce(count, elementBytes, onDevice),
        out ->
            addAllReduce(
                out,
                everyone,
                0,
                new Range(0, count),
                new AllReduce(count, elementBytes, onDevice)));
  }

  /** Returns an allreduce of host memory whose schedule also divides by the number of ranks. */
  public Schedule average(long count, int elementBytes) {
    var key = new Average(new AllReduce(count, elementBytes, false));
    Schedule known = cache.get(key);
    return known != null ? known : store(key, allReduce(count, elementBytes, false).averaging());
  }

  /** Returns an allreduce of some ranks, this one among them, that share no GPU. */
  public Schedule allReduceAmong(List<Integer> ranks, long count, int elementBytes) {
    var call = new AllReduce(count, elementBytes, false);
    return cached(
        new Among(ranks, call),
        out ->
            addAllReduce(out, RankSubset.of(ranks, everyone.rank()), 0, new Range(0, count), call));
  }

  /** Returns the schedule of a small allreduce. It has the same peers for every count. */
  public Schedule smallAllReduce(long count) {
    return allReduce(count, 0, false);
  }

  /**
   * As {@link #smallAllReduce}, where all ranks are on one host. No slots are needed there, so the
   * peers may vary with the count.
   */
  public Schedule smallAllReduceOnOneHost(long count) {
    return everyone.size() > 2
            && everyone.size() <= Algorithms.DIRECT_RANKS
            && count <= MAX_FLAT_COUNT
            && choosesByCost()
        ? cached(new Tiny(count), out -> Algorithms.flat(out, everyone, new Range(0, count)))
        : smallAllReduce(count);
  }

  /**
   * Returns a broadcast down a tree.
   *
   * @param streams whether many windows will follow each other, so that a pipelined tree is best
   */
  public Schedule broadcast(int root, long count, boolean streams) {
    return cached(
        new Rooted(false, root, count, streams),
        out -> tree(root, streams).addBroadcast(out, new Range(0, count)));
  }

  /** Only the root's output is the result. A rank that has none of its own sends its input. */
  public Schedule reduce(int root, long count, boolean streams) {
    return cached(
        new Rooted(true, root, count, streams),
        out -> {
          Range all = new Range(0, count);
          SpanningTree tree = tree(root, streams);
          if (tree.children().isEmpty() && tree.parent() >= 0) {
            out.round(Schedule.sendInput(tree.parent(), all));
          } else {
            tree.addReduce(out.copy(all, 0), all);
          }
        });
  }

  public Schedule scan(long count) {
    return cached(new Scan(count), out -> Algorithms.scan(out, everyone, new Range(0, count)));
  }

  /**
   * A small allgather has the same peers whatever the blocks' sizes, as one-sided slots require.
   */
  public Schedule allGather(BlockLayout blocks, boolean small) {
    return cached(
        new AllGather(blocks, small),
        out -> {
          Range mine = blocks.of(everyone.me());
          out.copy(new Range(0, mine.count()), mine.start());
          if (small) {
            Algorithms.butterflyGather(out, everyone, blocks);
          } else {
            RankSubset ring = byLocality();
            Algorithms.ringGather(out, ring, index -> blocks.of(ring.at(index)));
          }
        });
  }

  public Schedule reduceScatter(BlockLayout blocks) {
    return cached(
        new ReduceScatter(blocks),
        out -> DirectExchanges.reduceScatter(out, everyone.me(), everyone.size(), blocks));
  }

  /**
   * Returns a gather, in which each rank sends straight to the root.
   *
   * @param blocks matters only on the root
   * @param count the size of this rank's own block
   */
  public Schedule gather(int root, BlockLayout blocks, long count) {
    return cached(
        new Star(true, root, blocks, count),
        out -> DirectExchanges.gather(out, everyone.me(), everyone.size(), root, blocks, count));
  }

  /** As {@link #gather}. */
  public Schedule scatter(int root, BlockLayout blocks, long count) {
    return cached(
        new Star(false, root, blocks, count),
        out -> DirectExchanges.scatter(out, everyone.me(), everyone.size(), root, blocks, count));
  }

  public Schedule allToAll(BlockLayout outgoing, BlockLayout incoming) {
    return cached(
        new AllToAll(outgoing, incoming),
        out -> DirectExchanges.allToAll(out, everyone.me(), everyone.size(), outgoing, incoming));
  }

  /** Returns the butterfly over all ranks, wherever they run. */
  public Schedule flatButterfly() {
    return cached(Algorithm.BUTTERFLY, out -> Algorithms.butterfly(out, everyone, new Range(0, 0)));
  }

  /**
   * Builds a hierarchical allreduce: the ranks of an executor combine first, and then those of a
   * host, so that fewer bytes take the slower links.
   */
  private void addAllReduce(
      Schedule.Builder out, RankSubset subset, int level, Range range, AllReduce call) {
    long bytes = range.count() * call.elementBytes;
    if (level == levels.size()) {
      switch (call.elementBytes == 0
          ? Algorithm.BUTTERFLY
          : algorithm(subset.size(), bytes, call.onDevice)) {
        case HALVING_DOUBLING -> Algorithms.halvingDoubling(out, subset, range);
        case RING -> Algorithms.ring(out, subset, range);
        case DIRECT -> Algorithms.direct(out, subset, range);
        case STAGGERED ->
            Algorithms.staggered(out, subset, range, costs.parts(subset.size(), bytes));
        default -> Algorithms.butterfly(out, subset, range);
      }
      return;
    }
    List<List<Integer>> groups = subset.groups(levels.get(level));
    RankSubset own = subset.within(groups);
    if (groups.size() == 1 || groups.size() == subset.size()) {
      addAllReduce(out, subset, level + 1, range, call);
    } else if (bytes > tuning.slotBytes()
        && groups.stream().allMatch(group -> group.size() == own.size())) {
      // Each member takes one part of its group's sum to the other groups, so all stay busy.
      IntFunction<Range> part = index -> range.part(index, own.size());
      Algorithms.ringReduceScatter(out, own, part);
      addAllReduce(out, subset.across(groups, own.me()), level + 1, part.apply(own.me()), call);
      Algorithms.ringGather(out, own, part);
    } else {
      SpanningTree tree = SpanningTree.binomial(own);
      tree.addReduce(out, range);
      if (own.me() == 0) {
        addAllReduce(out, subset.across(groups, 0), level + 1, range, call);
      }
      tree.addBroadcast(out, range);
    }
  }

  private Algorithm algorithm(int size, long bytes, boolean onDevice) {
    if (tuning.algorithm() != Algorithm.AUTO) {
      return tuning.algorithm();
    }
    if (tuning.deterministic()) {
      return CostModel.FIXED.cheapest(size, bytes, true);
    }
    if (onDevice && topology.sharesGpu()) {
      return CostModel.SHARED_GPU.cheapest(size, bytes, false);
    }
    return costs.cheapest(size, bytes, !topology.sharesMemory());
  }

  /** Returns a tree in which one edge enters each host, and one each executor. */
  private SpanningTree tree(int root, boolean streams) {
    Function<RankSubset, SpanningTree> shape =
        streams ? SpanningTree::binary : SpanningTree::binomial;
    RankSubset subset = everyone.ledBy(root);
    SpanningTree tree = new SpanningTree(-1, List.of());
    for (IntUnaryOperator level : levels) {
      List<List<Integer>> groups = subset.groups(level);
      RankSubset own = subset.within(groups);
      tree = tree.under(shape.apply(own));
      if (own.me() != 0) {
        return tree;
      }
      subset = subset.across(groups, 0);
    }
    return tree.under(shape.apply(subset));
  }

  /** Returns the ranks in an order in which a ring leaves each host and executor once. */
  private RankSubset byLocality() {
    Comparator<Integer> closeness =
        Comparator.<Integer>comparingInt(rank -> topology.hosts()[rank])
            .thenComparingInt(rank -> topology.executors()[rank]);
    return RankSubset.of(everyone.ranks().stream().sorted(closeness).toList(), everyone.rank());
  }

  private Schedule cached(Object key, Consumer<Schedule.Builder> algorithm) {
    Schedule known = cache.get(key);
    if (known != null) {
      return known;
    }
    Schedule.Builder out = new Schedule.Builder();
    algorithm.accept(out);
    return store(key, out.build());
  }

  private Schedule store(Object key, Schedule schedule) {
    if (cache.size() == MAX_CACHED) {
      cache.clear();
    }
    cache.put(key, schedule);
    return schedule;
  }
}
