package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.tree.SplitFinder.Best;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Finds the best splits of nodes, across all ranks. The histograms are reduce-scattered, each rank
 * searches its own features, and only the best splits are exchanged.
 */
final class SplitSearch {
  /** The most cells that one pass builds, unless a single node has more. */
  private static final long PASS_CELLS = 4 << 20;

  /** The most cells that a rank keeps for histogram subtraction. */
  private static final long KEPT_CELLS = 4 << 20;

  private static final long MAX_NODE_CELLS = 1 << 27;

  private final Communicator comm;
  private final TreeConfig config;
  private final Binner binner;
  private final HostHistograms onCpu;
  private final BinnedRows rows;

  /** How many nodes one pass takes. {@code keptNodes} is how many histograms may be kept. */
  private final int passNodes;

  private final long keptNodes;

  private long kept;
  private long[] localCells = {};

  SplitSearch(RankContext rank, TreeConfig config, BinnedRows rows) {
    this.config = config;
    comm = rank.comm();
    binner = rows.binner;
    onCpu = new HostHistograms(rows);
    this.rows = rows;
    int cellsPerBin = new BinStatistics(config.classes(), rows.weighted, 1, 1).count();
    long nodeCells = maxCells(config.featuresPerNode(), cellsPerBin);
    FallbackToMllib.unless(
        nodeCells <= MAX_NODE_CELLS, "one node's histogram would take over 1 GiB");
    passNodes =
        (int) Math.max(1, Math.min(PASS_CELLS, config.maxMemoryBytes() / Long.BYTES) / nodeCells);
    int share = (config.width() + comm.size() - 1) / comm.size();
    keptNodes = config.drawsFeatures() ? 0 : KEPT_CELLS / maxCells(share, cellsPerBin);
  }

  /** Sets each node's gain, and its split if the gain is positive. All ranks must call this. */
  void findSplits(List<LearningNode> nodes) {
    Map<BinStatistics, List<LearningNode>> byStats = new LinkedHashMap<>();
    for (LearningNode node : nodes) {
      byStats.computeIfAbsent(requireNonNull(node.stats), stats -> new ArrayList<>()).add(node);
    }
    byStats.forEach((stats, alike) -> findSplits(alike, stats));
  }

  private void findSplits(List<LearningNode> nodes, BinStatistics stats) {
    var finder = new SplitFinder(config, binner, stats);
    for (int from = 0; from < nodes.size(); from += passNodes) {
      List<LearningNode> some = nodes.subList(from, Math.min(nodes.size(), from + passNodes));
      agreeOnSplits(some, findLocalSplits(some, stats, finder));
    }
  }

  /** Releases the histogram that was kept for a node. */
  void dropHistogram(LearningNode node) {
    kept -= node.histogram == null ? 0 : 1;
    node.histogram = null;
  }

  private long maxCells(int features, int cellsPerBin) {
    return IntStream.of(binner.counts)
            .sorted()
            .skip(binner.counts.length - features)
            .asLongStream()
            .sum()
        * cellsPerBin;
  }

  private Best[] findLocalSplits(
      List<LearningNode> nodes, BinStatistics stats, SplitFinder finder) {
    Map<LearningNode, Integer> passIndices = new LinkedHashMap<>();
    nodes.forEach(node -> passIndices.putIfAbsent(nodeToScan(node), passIndices.size()));
    var layout =
        new HistogramLayout(new ArrayList<>(passIndices.keySet()), binner, stats, comm.size());
    int base = (int) Arrays.stream(layout.counts, 0, comm.rank()).sum();
    reduce(layout, stats, base);

    Best[] best = new Best[nodes.size()];
    for (int i = 0; i < best.length; i++) {
      LearningNode node = nodes.get(i);
      int passIndex = requireNonNull(passIndices.get(nodeToScan(node)));
      int first = layout.first(passIndex, comm.rank());
      int end = layout.end(passIndex, comm.rank());
      long[] share = {};
      if (first < end) {
        int[] starts = layout.starts(passIndex);
        int last = starts[end - 1] + binner.counts[node.features[end - 1]] * stats.count();
        share = Arrays.copyOfRange(localCells, starts[first] - base, last - base);
      }
      if (nodeToScan(node) != node) {
        long[] whole = requireNonNull(requireNonNull(node.parent).histogram);
        for (int cell = 0; cell < share.length; cell++) {
          share[cell] = whole[cell] - share[cell];
        }
      }
      best[i] = finder.best(node.features, first, end, share, 0);
      if (kept < keptNodes && node.depth + 1 < config.maxDepth()) {
        node.histogram = share;
        kept++;
      }
    }
    return best;
  }

  /**
   * Builds and reduce-scatters the histograms. This rank's cells, which start at {@code base} in
   * the layout, end up in {@link #localCells}.
   */
  private void reduce(HistogramLayout layout, BinStatistics stats, int base) {
    int own = (int) layout.counts[comm.rank()];
    localCells = localCells.length < own ? new long[own] : localCells;
    PooledBuffer device = rows.histogramsOnGpu(layout, stats);
    Data all = device == null ? Data.of(onCpu.fill(layout, stats)) : Data.of(device, DataType.LONG);
    comm.reduceScatter(
        all.slice(0, layout.length()),
        device == null ? Data.of(localCells).slice(0, own) : all.slice(base, own),
        layout.counts,
        ReduceOp.SUM);
    if (device != null) {
      device.copyToArray((long) base * Long.BYTES, localCells, 0, (long) own * Long.BYTES);
    }
  }

  /**
   * Returns the node whose rows must be scanned for this node's histogram: the node itself, or a
   * smaller sibling, whose histogram is then subtracted from the parent's.
   */
  private static LearningNode nodeToScan(LearningNode node) {
    LearningNode other = node.sibling;
    if (other == null || other.treeNode.left != null) {
      return node;
    }
    LearningNode parent = requireNonNull(node.parent);
    if (parent.histogram == null || !requireNonNull(node.stats).equals(parent.stats)) {
      return node;
    }
    double more = node.treeNode.rows() - other.treeNode.rows();
    if (more > 0 || (more == 0 && node.id > other.id)) {
      other.features = node.features;
      return other;
    }
    return node;
  }

  /**
   * Picks each node's split among the ranks' best: the largest gain, and then the first feature.
   * The winning rank supplies the categories.
   */
  private void agreeOnSplits(List<LearningNode> nodes, Best[] own) {
    double[] gains = Arrays.stream(own).mapToDouble(Best::gain).toArray();
    comm.allReduce(gains, ReduceOp.MAX);
    long[] winners = new long[own.length];
    Arrays.setAll(winners, i -> own[i].gain() == gains[i] ? splitId(own[i]) : Long.MAX_VALUE);
    comm.allReduce(winners, ReduceOp.MIN);

    int[] features = new int[own.length];
    int[] wordsAt = new int[own.length + 1];
    for (int i = 0; i < own.length; i++) {
      features[i] = nodes.get(i).features[(int) (winners[i] >> 32)];
      int arity = gains[i] > 0 ? config.arities()[features[i]] : 0;
      wordsAt[i + 1] = wordsAt[i] + (arity + Long.SIZE - 1) / Long.SIZE;
    }
    long[] words = new long[wordsAt[own.length]];
    for (int i = 0; i < own.length; i++) {
      BitSet categories = own[i].categories();
      if (categories != null && gains[i] > 0 && splitId(own[i]) == winners[i]) {
        long[] bits = categories.toLongArray();
        System.arraycopy(bits, 0, words, wordsAt[i], bits.length);
      }
    }
    if (words.length > 0) {
      comm.allReduce(words, ReduceOp.OR);
    }

    for (int i = 0; i < own.length; i++) {
      LearningNode node = nodes.get(i);
      node.treeNode.gain = gains[i];
      if (gains[i] > 0 && node.depth < config.maxDepth()) {
        node.hasTinyWeightCategory =
            own[i].hasTinyWeightCategory() && splitId(own[i]) == winners[i];
        int bin = (int) winners[i];
        long[] bits = Arrays.copyOfRange(words, wordsAt[i], wordsAt[i + 1]);
        node.treeNode.split =
            bits.length == 0
                ? new TreeNode.Split(features[i], bin, binner.threshold(features[i], bin), null)
                : new TreeNode.Split(features[i], 0, 0, BitSet.valueOf(bits));
      }
    }
  }

  private static long splitId(Best best) {
    return (long) best.position() << 32 | best.bin();
  }
}
