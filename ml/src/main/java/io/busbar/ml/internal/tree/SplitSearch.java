package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.loop.RankContext;
import io.busbar.ml.internal.tree.SplitFinder.Best;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Finds the best splits of nodes, over all ranks. Histograms are reduce-scattered, each rank
 * examines its features, and only the winners travel.
 */
final class SplitSearch {
  /** The most cells that one pass fills, unless one node has more. */
  private static final long PASS_CELLS = 4 << 20;

  /** The most cells that a rank keeps to subtract from. */
  private static final long KEPT_CELLS = 4 << 20;

  private static final long MAX_NODE_CELLS = 1 << 27;

  private final Communicator comm;
  private final TreeConfig rules;
  private final Binner bins;
  private final HostHistograms onCpu;
  private final BinnedRows rows;

  /** How many nodes one pass takes, and how many histograms are kept. */
  private final int passNodes;

  private final long keptNodes;

  private long kept;
  private long[] mine = {};

  SplitSearch(RankContext rank, TreeConfig rules, BinnedRows rows) {
    this.rules = rules;
    comm = rank.comm();
    bins = rows.bins;
    onCpu = new HostHistograms(rows);
    this.rows = rows;
    int cellsPerBin = new BinStatistics(rules.classes(), rows.weighted, 1, 1).count();
    long nodeCells = mostCells(rules.featuresPerNode(), cellsPerBin);
    FallbackToMllib.unless(
        nodeCells <= MAX_NODE_CELLS, "one node's histogram would take over 1 GiB");
    passNodes =
        (int) Math.max(1, Math.min(PASS_CELLS, rules.groupBytes() / Long.BYTES) / nodeCells);
    int share = (rules.width() + comm.size() - 1) / comm.size();
    keptNodes = rules.drawsFeatures() ? 0 : KEPT_CELLS / mostCells(share, cellsPerBin);
  }

  /** Sets the gain of each node, and its split if that gains anything. */
  void examine(List<LearningNode> buds) {
    Map<BinStatistics, List<LearningNode>> byCells = new LinkedHashMap<>();
    for (LearningNode bud : buds) {
      byCells.computeIfAbsent(requireNonNull(bud.cells), cells -> new ArrayList<>()).add(bud);
    }
    byCells.forEach((cells, alike) -> examine(alike, cells));
  }

  private void examine(List<LearningNode> buds, BinStatistics cells) {
    var splitter = new SplitFinder(rules, bins, cells);
    for (int from = 0; from < buds.size(); from += passNodes) {
      List<LearningNode> some = buds.subList(from, Math.min(buds.size(), from + passNodes));
      agree(some, examineMine(some, cells, splitter));
    }
  }

  /** Lets go of a node's histogram. */
  void forget(LearningNode bud) {
    kept -= bud.histogram == null ? 0 : 1;
    bud.histogram = null;
  }

  private long mostCells(int features, int cellsPerBin) {
    return IntStream.of(bins.counts)
            .sorted()
            .skip(bins.counts.length - features)
            .asLongStream()
            .sum()
        * cellsPerBin;
  }

  private Best[] examineMine(List<LearningNode> buds, BinStatistics cells, SplitFinder splitter) {
    Map<LearningNode, Integer> slots = new LinkedHashMap<>();
    buds.forEach(bud -> slots.putIfAbsent(counted(bud), slots.size()));
    var layout = new HistogramLayout(new ArrayList<>(slots.keySet()), bins, cells, comm.size());
    int base = (int) Arrays.stream(layout.counts, 0, comm.rank()).sum();
    reduce(layout, cells, base);

    Best[] best = new Best[buds.size()];
    for (int i = 0; i < best.length; i++) {
      LearningNode bud = buds.get(i);
      int slot = requireNonNull(slots.get(counted(bud)));
      int first = layout.first(slot, comm.rank());
      int end = layout.end(slot, comm.rank());
      long[] share = {};
      if (first < end) {
        int[] starts = layout.starts(slot);
        int last = starts[end - 1] + bins.counts[bud.features[end - 1]] * cells.count();
        share = Arrays.copyOfRange(mine, starts[first] - base, last - base);
      }
      if (counted(bud) != bud) {
        long[] whole = requireNonNull(requireNonNull(bud.parent).histogram);
        for (int cell = 0; cell < share.length; cell++) {
          share[cell] = whole[cell] - share[cell];
        }
      }
      best[i] = splitter.best(bud.features, first, end, share, 0);
      if (kept < keptNodes && bud.depth + 1 < rules.maxDepth()) {
        bud.histogram = share;
        kept++;
      }
    }
    return best;
  }

  /** Leaves this rank's cells, which start at {@code base} in the layout, in {@link #mine}. */
  private void reduce(HistogramLayout layout, BinStatistics cells, int base) {
    int own = (int) layout.counts[comm.rank()];
    mine = mine.length < own ? new long[own] : mine;
    PooledBuffer device = rows.histogramsOnGpu(layout, cells);
    Data all = device == null ? Data.of(onCpu.fill(layout, cells)) : Data.of(device, DataType.LONG);
    comm.reduceScatter(
        all.slice(0, layout.length()),
        device == null ? Data.of(mine).slice(0, own) : all.slice(base, own),
        layout.counts,
        ReduceOp.SUM);
    if (device != null) {
      device.copyToArray((long) base * Long.BYTES, mine, 0, (long) own * Long.BYTES);
    }
  }

  /** Returns the node whose rows give this one's histogram: itself, or a sibling that has fewer. */
  private static LearningNode counted(LearningNode bud) {
    LearningNode other = bud.sibling;
    if (other == null || other.node.left != null) {
      return bud;
    }
    LearningNode parent = requireNonNull(bud.parent);
    if (parent.histogram == null || !requireNonNull(bud.cells).equals(parent.cells)) {
      return bud;
    }
    double more = bud.node.rows() - other.node.rows();
    if (more > 0 || (more == 0 && bud.id > other.id)) {
      other.features = bud.features;
      return other;
    }
    return bud;
  }

  /** The largest gain wins, and then the first feature. Its rank tells the categories. */
  private void agree(List<LearningNode> buds, Best[] own) {
    double[] gains = Arrays.stream(own).mapToDouble(Best::gain).toArray();
    comm.allReduce(gains, ReduceOp.MAX);
    long[] winners = new long[own.length];
    Arrays.setAll(winners, i -> own[i].gain() == gains[i] ? nameOf(own[i]) : Long.MAX_VALUE);
    comm.allReduce(winners, ReduceOp.MIN);

    int[] features = new int[own.length];
    int[] wordsAt = new int[own.length + 1];
    for (int i = 0; i < own.length; i++) {
      features[i] = buds.get(i).features[(int) (winners[i] >> 32)];
      int arity = gains[i] > 0 ? rules.arities()[features[i]] : 0;
      wordsAt[i + 1] = wordsAt[i] + (arity + Long.SIZE - 1) / Long.SIZE;
    }
    long[] words = new long[wordsAt[own.length]];
    for (int i = 0; i < own.length; i++) {
      BitSet categories = own[i].categories();
      if (categories != null && gains[i] > 0 && nameOf(own[i]) == winners[i]) {
        long[] bits = categories.toLongArray();
        System.arraycopy(bits, 0, words, wordsAt[i], bits.length);
      }
    }
    if (words.length > 0) {
      comm.allReduce(words, ReduceOp.OR);
    }

    for (int i = 0; i < own.length; i++) {
      LearningNode bud = buds.get(i);
      bud.node.gain = gains[i];
      if (gains[i] > 0 && bud.depth < rules.maxDepth()) {
        bud.hasLightCategory = own[i].hasLightCategory() && nameOf(own[i]) == winners[i];
        int bin = (int) winners[i];
        long[] bits = Arrays.copyOfRange(words, wordsAt[i], wordsAt[i + 1]);
        bud.node.split =
            bits.length == 0
                ? new TreeNode.Split(features[i], bin, bins.threshold(features[i], bin), null)
                : new TreeNode.Split(features[i], 0, 0, BitSet.valueOf(bits));
      }
    }
  }

  private static long nameOf(Best best) {
    return (long) best.place() << 32 | best.bin();
  }
}
