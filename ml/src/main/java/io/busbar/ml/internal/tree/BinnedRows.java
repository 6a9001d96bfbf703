package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's binned rows of one input, and the passes over them, on the GPU or the CPU. Not
 * thread-safe.
 */
final class BinnedRows {
  private static final byte[] EACH_ONCE = {};

  final Binner binner;
  final boolean weighted;
  final boolean sparse;

  /** The nodes of the trees that are growing or grew last, by id. The roots come first. */
  final List<LearningNode> nodes = new ArrayList<>();

  private final TreeConfig config;
  private final RowPartitioner partitioner;
  private final List<SpillableStore.Item<BinnedPage>> pages = new ArrayList<>();
  private final List<SpillableStore.Item<RowState>> rowStates = new ArrayList<>();
  private final TaskGpu gpu;
  private final DevicePages devicePages;
  private final DeviceTrees deviceTrees;

  /**
   * The splits that were applied to the GPU's copies of the {@link BaggedRows}, but not to the
   * host's.
   */
  private final List<SplitBatch> gpuOnlySplits = new ArrayList<>();

  private record SplitBatch(List<LearningNode> parents, int firstChild) {}

  /** Receives one node's range of a tree's {@link BaggedRows#rowIndices}. */
  interface RangeVisitor {
    void visit(
        BinnedPage page, double[] targets, BaggedRows bagged, int passIndex, int start, int end);
  }

  /** All ranks must call this. {@code trees} is how many trees grow at once. */
  BinnedRows(RankContext rank, int input, TreeConfig config, Binner binner, int trees) {
    this.config = config;
    this.binner = binner;
    partitioner = new RowPartitioner(config, binner);
    InputSummary inputSummary = rank.inputSummaries().get(input);
    weighted = inputSummary.weighted();
    var writer = new PageWriter(binner, inputSummary, trees);
    sparse = writer.sparse;
    for (BlockPartition part : rank.inputs().get(input)) {
      writer.write(
          part,
          page -> {
            pages.add(rank.store().put(page));
            rowStates.add(rank.store().put(new RowState()));
          });
    }
    gpu = sparse ? new TaskGpu(null, null) : rank.gpu();
    devicePages = new DevicePages(gpu, pages.size(), inputSummary.width());
    deviceTrees = new DeviceTrees(gpu, devicePages, config, binner, nodes);
    VariableLengthCollectives.fallBackUnless(
        rank.comm(), writer.allValid(), "a categorical feature has a value outside its categories");
  }

  /** Finds the thresholds of the training input, and bins it. All ranks must call this. */
  static BinnedRows ofTraining(RankContext rank, TreeConfig config, int trees) {
    Binner binner =
        Quantiles.find(rank.comm(), config, rank.inputSummaries().get(0), rank.inputs().get(0));
    return new BinnedRows(rank, 0, config, binner, trees);
  }

  /** Samples the rows of new trees, and returns this rank's share of each root's sums. */
  double[] startTrees(int trees, long seed) {
    nodes.clear();
    double[] sums = new double[trees * config.sumCount()];
    Map<Integer, IntSupplier> streams = new HashMap<>();
    updateStates(
        (page, state) -> {
          byte[][] sampleCounts = new byte[trees][];
          if (config.bagging().takesEachOnce()) {
            Arrays.fill(sampleCounts, EACH_ONCE);
          } else {
            drawSampleCounts(
                sampleCounts,
                page.rows(),
                streams.computeIfAbsent(page.partition, p -> config.bagging().counts(seed, p)));
          }
          state.baggedRows = new BaggedRows[trees];
          for (int tree = 0; tree < trees; tree++) {
            var bagged = new BaggedRows(page.rows(), sampleCounts[tree], tree);
            state.baggedRows[tree] = bagged;
            partitioner.sum(
                page, state.targets(page), bagged, 0, bagged.rowIndices.length, sums, tree);
          }
        });
    gpu.tryRun(
        () -> {
          for (int p = 0; p < pages.size(); p++) {
            devicePages.uploadPage(
                p, (DensePage) pages.get(p).get(), rowStates.get(p).get(), weighted);
          }
          return true;
        });
    return sums;
  }

  /**
   * Returns a device buffer that starts with the layout's histograms, or null if the CPU must build
   * them.
   */
  @Nullable PooledBuffer histogramsOnGpu(HistogramLayout layout, BinStatistics stats) {
    return gpu.tryRun(
        () ->
            withPassIndices(layout.nodes(), trees -> deviceTrees.histograms(trees, layout, stats)));
  }

  /** Visits the rows of these nodes, page by page. A node's pass index is its index in the list. */
  void forEachRange(List<LearningNode> passNodes, RangeVisitor visitor) {
    replayGpuSplits();
    withPassIndices(
        passNodes,
        trees -> {
          for (int p = 0; p < pages.size(); p++) {
            BinnedPage page = pages.get(p).get();
            RowState state = rowStates.get(p).get();
            for (int tree : trees) {
              BaggedRows bagged = state.baggedRows[tree];
              bagged.ranges.forEachInPass(
                  nodes,
                  (node, from, to) ->
                      visitor.visit(page, state.targets(page), bagged, node.passIndex, from, to));
            }
          }
          return true;
        });
  }

  /**
   * Moves the rows of each parent to its children, and returns this rank's sums of each left and
   * right child. The caller must append the children to {@link #nodes} in that order.
   */
  double[] split(List<LearningNode> parents) {
    var batch = new SplitBatch(parents, nodes.size());
    double[] sums =
        gpu.tryRun(() -> withPassIndices(parents, trees -> deviceTrees.split(trees, parents)));
    if (sums != null) {
      gpuOnlySplits.add(batch);
      return sums;
    }
    replayGpuSplits();
    return splitOnCpu(batch);
  }

  /** Sets the targets of boosting's first tree from the labels. */
  void startBoosting(BoostLoss loss) {
    updateStates(
        (page, state) -> {
          state.predictions = new double[page.rows()];
          state.residuals = Arrays.stream(page.labels).map(loss::target).toArray();
        });
  }

  /**
   * Adds a tree to the predictions, and sets the next tree's targets to the loss's negative
   * gradient.
   */
  void boost(TreeNode root, double step, BoostLoss loss) {
    downloadBaggedRows();
    updateStates(
        (page, state) -> {
          double[] predictions = state.predictions;
          // The rows that the tree was grown on are already grouped by leaf. Only the others need
          // to traverse it.
          BaggedRows bagged = state.baggedRows.length == 0 ? null : state.baggedRows[0];
          for (int range = 0; bagged != null && range < bagged.ranges.ids().length; range++) {
            double change = nodes.get(bagged.ranges.ids()[range]).treeNode.mean() * step;
            for (int i = bagged.ranges.start(range); i < bagged.ranges.ends()[range]; i++) {
              predictions[bagged.rowIndices[i]] += change;
            }
          }
          for (int row = 0; row < page.rows(); row++) {
            if (bagged == null || bagged.sampleCount(row) == 0) {
              predictions[row] += leafOf(root, page, row).mean() * step;
            }
            state.residuals[row] = loss.negativeGradient(predictions[row], page.labels[row]);
          }
          state.baggedRows = new BaggedRows[0];
        });
  }

  /** Returns the weighted sum of the predictions' errors, and the sum of the weights. */
  double[] error(BoostLoss loss) {
    double[] sums = new double[2];
    for (int p = 0; p < pages.size(); p++) {
      BinnedPage page = pages.get(p).get();
      double[] predictions = rowStates.get(p).get().predictions;
      for (int row = 0; row < page.rows(); row++) {
        sums[0] += loss.error(predictions[row], page.labels[row]) * page.weight(row);
        sums[1] += page.weight(row);
      }
    }
    return sums;
  }

  /** Visits each page. The visitor must not change the state. */
  void forEachPage(BiConsumer<BinnedPage, RowState> visitor) {
    for (int p = 0; p < pages.size(); p++) {
      visitor.accept(pages.get(p).get(), rowStates.get(p).get());
    }
  }

  /** Returns the child of a node that a row goes to, or null if the node is a leaf. */
  @Nullable TreeNode childOf(TreeNode node, BinnedPage page, int row) {
    TreeNode.Split split = node.split;
    if (split == null) {
      return null;
    }
    int bin = page.bin(row, split.feature(), binner.zeros[split.feature()]);
    return split.side(bin) == 0 ? node.left : node.right;
  }

  private TreeNode leafOf(TreeNode root, BinnedPage page, int row) {
    TreeNode node = root;
    while (node.split != null) {
      node = requireNonNull(childOf(node, page, row));
    }
    return node;
  }

  private static void drawSampleCounts(byte[][] sampleCounts, int rows, IntSupplier counts) {
    Arrays.setAll(sampleCounts, tree -> new byte[rows]);
    for (int row = 0; row < rows; row++) {
      for (byte[] ofTree : sampleCounts) {
        ofTree[row] = (byte) counts.getAsInt();
      }
    }
  }

  private double[] splitOnCpu(SplitBatch batch) {
    double[] sums = new double[2 * batch.parents.size() * config.sumCount()];
    return withPassIndices(
        batch.parents,
        trees -> {
          updateStates(
              (page, state) -> {
                double[] targets = state.targets(page);
                for (int tree : trees) {
                  partitioner.splitRanges(
                      page, targets, state.baggedRows[tree], nodes, batch.firstChild, sums);
                }
              });
          return sums;
        });
  }

  /**
   * Repeats on the CPU the splits that only the GPU has made, after the GPU has failed. Rows that
   * were already downloaded with those splits are unaffected.
   */
  private void replayGpuSplits() {
    gpuOnlySplits.forEach(this::splitOnCpu);
    gpuOnlySplits.clear();
  }

  private void downloadBaggedRows() {
    if (!gpuOnlySplits.isEmpty()) {
      gpu.tryRun(
          () -> {
            for (int p = 0; p < pages.size(); p++) {
              RowState state = rowStates.get(p).get();
              devicePages.download(p, state);
              rowStates.get(p).set(state);
            }
            gpuOnlySplits.clear();
            return true;
          });
      replayGpuSplits();
    }
  }

  /**
   * Sets these nodes' pass indices for the duration of {@code work}, which gets the indices of
   * their trees.
   */
  private static <T> T withPassIndices(List<LearningNode> passNodes, Function<int[], T> work) {
    for (int passIndex = 0; passIndex < passNodes.size(); passIndex++) {
      passNodes.get(passIndex).passIndex = passIndex;
    }
    try {
      return work.apply(passNodes.stream().mapToInt(node -> node.tree).distinct().toArray());
    } finally {
      passNodes.forEach(node -> node.passIndex = LearningNode.NOT_IN_PASS);
    }
  }

  private void updateStates(BiConsumer<BinnedPage, RowState> pass) {
    for (int p = 0; p < pages.size(); p++) {
      RowState state = rowStates.get(p).get();
      pass.accept(pages.get(p).get(), state);
      rowStates.get(p).set(state);
    }
  }
}
