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
 * Chooses one rank's schedules, and remembers the latest. A choice depends on the call, the
 * topology, the tuning and the agreed costs alone, so ranks that agree on the call choose alike.
 * Not thread-safe.
 *
 * <p>An element-wise call is worked through in windows, with a schedule for each. That keeps a
 * chunk in the cache from its reduction to its way back, and lets the levels of a tree work at
 * once.
 */
public final class Planner {
  private static final int MAX_REMEMBERED = 32;
  private static final int MAX_FLAT_COUNT = 64;

  private final RankSubset everyone;
  private final Topology topology;
  private final Tuning tuning;
  private final List<IntUnaryOperator> levels;
  private final Map<Object, Schedule> remembered = new HashMap<>();

  private CostModel costs = CostModel.FIXED;

  private record AllReduce(long count, int elementBytes, boolean onDevice) {}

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

  /** Returns whether the choice of an allreduce's algorithm goes by what its lanes cost. */
  public boolean goesByCosts() {
    return tuning.algorithm() == Algorithm.AUTO && !tuning.deterministic() && topology.size() > 1;
  }

  public void setCosts(CostModel agreed) {
    costs = agreed;
    remembered.clear();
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
    return remember(
        new AllReduce(count, elementBytes, onDevice),
        out ->
            addAllReduce(
                out,
                everyone,
                0,
                new Range(0, count),
                new AllReduce(count, elementBytes, onDevice)));
  }

  /** Returns an allreduce of some ranks, this one among them, that share no GPU. */
  public Schedule allReduceAmong(List<Integer> ranks, long count, int elementBytes) {
    var call = new AllReduce(count, elementBytes, false);
    return remember(
        new Among(ranks, call),
        out ->
            addAllReduce(out, RankSubset.of(ranks, everyone.rank()), 0, new Range(0, count), call));
  }

  /** Returns the schedule of a small allreduce. It has the same peers for every count. */
  public Schedule smallAllReduce(long count) {
    return allReduce(count, 0, false);
  }

  /**
   * As {@link #smallAllReduce}, where all ranks are joined by pipes, so that its peers may vary.
   */
  public Schedule smallAllReduceOnOneHost(long count) {
    return everyone.size() > 2
            && everyone.size() <= Algorithms.DIRECT_RANKS
            && count <= MAX_FLAT_COUNT
            && goesByCosts()
        ? remember(new Tiny(count), out -> Algorithms.flat(out, everyone, new Range(0, count)))
        : smallAllReduce(count);
  }

  /** Takes whether many windows will follow each other. */
  public Schedule broadcast(int root, long count, boolean streams) {
    return remember(
        new Rooted(false, root, count, streams),
        out -> tree(root, streams).addBroadcast(out, new Range(0, count)));
  }

  /** Only the root's output is the result. A rank that has none of its own sends its input. */
  public Schedule reduce(int root, long count, boolean streams) {
    return remember(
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
    return remember(new Scan(count), out -> Algorithms.scan(out, everyone, new Range(0, count)));
  }

  /** A small one has the same peers for all blocks. */
  public Schedule allGather(BlockLayout blocks, boolean small) {
    return remember(
        new AllGather(blocks, small),
        out -> {
          Range mine = blocks.of(everyone.me());
          out.copy(new Range(0, mine.count()), mine.start());
          if (small) {
            Algorithms.butterflyGather(out, everyone, blocks);
          } else {
            RankSubset ring = byLocality();
            Algorithms.ringGather(out, ring, place -> blocks.of(ring.at(place)));
          }
        });
  }

  public Schedule reduceScatter(BlockLayout blocks) {
    return remember(
        new ReduceScatter(blocks),
        out -> DirectExchanges.reduceScatter(out, everyone.me(), everyone.size(), blocks));
  }

  /** Takes blocks that only the root needs to know, and this rank's own count. */
  public Schedule gather(int root, BlockLayout blocks, long count) {
    return remember(
        new Star(true, root, blocks, count),
        out -> DirectExchanges.gather(out, everyone.me(), everyone.size(), root, blocks, count));
  }

  /** As {@link #gather}. */
  public Schedule scatter(int root, BlockLayout blocks, long count) {
    return remember(
        new Star(false, root, blocks, count),
        out -> DirectExchanges.scatter(out, everyone.me(), everyone.size(), root, blocks, count));
  }

  public Schedule allToAll(BlockLayout outgoing, BlockLayout incoming) {
    return remember(
        new AllToAll(outgoing, incoming),
        out -> DirectExchanges.allToAll(out, everyone.me(), everyone.size(), outgoing, incoming));
  }

  /** Returns the butterfly over all ranks, whatever their places. */
  public Schedule flatButterfly() {
    return remember(
        Algorithm.BUTTERFLY, out -> Algorithms.butterfly(out, everyone, new Range(0, 0)));
  }

  /** Lets the closest ranks combine first, so that fewer bytes take the slower paths. */
  private void addAllReduce(
      Schedule.Builder out, RankSubset team, int level, Range range, AllReduce call) {
    long bytes = range.count() * call.elementBytes;
    if (level == levels.size()) {
      switch (call.elementBytes == 0
          ? Algorithm.BUTTERFLY
          : algorithm(team.size(), bytes, call.onDevice)) {
        case HALVING_DOUBLING -> Algorithms.halvingDoubling(out, team, range);
        case RING -> Algorithms.ring(out, team, range);
        case DIRECT -> Algorithms.direct(out, team, range);
        case STAGGERED -> Algorithms.staggered(out, team, range, costs.parts(team.size(), bytes));
        default -> Algorithms.butterfly(out, team, range);
      }
      return;
    }
    List<List<Integer>> groups = team.groups(levels.get(level));
    RankSubset own = team.within(groups);
    if (groups.size() == 1 || groups.size() == team.size()) {
      addAllReduce(out, team, level + 1, range, call);
    } else if (bytes > tuning.slotBytes()
        && groups.stream().allMatch(group -> group.size() == own.size())) {
      // Each member takes one part of its group's sum to the other groups, so all stay busy.
      IntFunction<Range> part = place -> range.part(place, own.size());
      Algorithms.ringReduceScatter(out, own, part);
      addAllReduce(out, team.across(groups, own.me()), level + 1, part.apply(own.me()), call);
      Algorithms.ringGather(out, own, part);
    } else {
      SpanningTree tree = SpanningTree.binomial(own);
      tree.addReduce(out, range);
      if (own.me() == 0) {
        addAllReduce(out, team.across(groups, 0), level + 1, range, call);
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
    RankSubset team = everyone.ledBy(root);
    SpanningTree tree = new SpanningTree(-1, List.of());
    for (IntUnaryOperator level : levels) {
      List<List<Integer>> groups = team.groups(level);
      RankSubset own = team.within(groups);
      tree = tree.under(shape.apply(own));
      if (own.me() != 0) {
        return tree;
      }
      team = team.across(groups, 0);
    }
    return tree.under(shape.apply(team));
  }

  /** Returns the ranks in an order in which a ring leaves each host and executor once. */
  private RankSubset byLocality() {
    Comparator<Integer> closeness =
        Comparator.<Integer>comparingInt(rank -> topology.hosts()[rank])
            .thenComparingInt(rank -> topology.executors()[rank]);
    return RankSubset.of(everyone.ranks().stream().sorted(closeness).toList(), everyone.rank());
  }

  private Schedule remember(Object key, Consumer<Schedule.Builder> algorithm) {
    Schedule schedule = remembered.get(key);
    if (schedule == null) {
      Schedule.Builder out = new Schedule.Builder();
      algorithm.accept(out);
      schedule = out.build();
      if (remembered.size() == MAX_REMEMBERED) {
        remembered.clear();
      }
      remembered.put(key, schedule);
    }
    return schedule;
  }
}
