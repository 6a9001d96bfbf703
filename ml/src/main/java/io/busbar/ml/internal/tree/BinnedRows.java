package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.loop.RankContext;
import io.busbar.ml.internal.loop.SpillableStore;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** One rank's rows of one input, and the passes over them. Not thread-safe. */
final class BinnedRows {
  private static final byte[] EACH_ONCE = {};

  final Binner bins;
  final boolean weighted;
  final boolean sparse;

  /** The nodes of the trees that grow, or grew last, by id. The roots come first. */
  final List<LearningNode> buds = new ArrayList<>();

  private final TreeConfig rules;
  private final RowPartitioner divider;
  private final List<SpillableStore.Item<BinnedPage>> pages = new ArrayList<>();
  private final List<SpillableStore.Item<RowState>> sheets = new ArrayList<>();
  private final TaskGpu gpu;
  private final DevicePages devicePages;
  private final DeviceTrees deviceTrees;

  /** The splits that only the GPU's copies of the bags have had. */
  private final List<Splitting> ahead = new ArrayList<>();

  private record Splitting(List<LearningNode> parents, int firstChild) {}

  /** Takes a stretch of a bag's order. */
  interface RunVisitor {
    void visit(BinnedPage page, double[] targets, BaggedRows bag, int slot, int start, int end);
  }

  /** All ranks must call this. Takes how many trees grow at once. */
  BinnedRows(RankContext rank, int input, TreeConfig rules, Binner bins, int trees) {
    this.rules = rules;
    this.bins = bins;
    divider = new RowPartitioner(rules, bins);
    InputSummary census = rank.censuses().get(input);
    weighted = census.weighted();
    var writer = new PageWriter(bins, census, trees);
    sparse = writer.sparse;
    for (BlockPartition part : rank.inputs().get(input)) {
      writer.write(
          part,
          page -> {
            pages.add(rank.shelf().put(page));
            sheets.add(rank.shelf().put(new RowState()));
          });
    }
    gpu = sparse ? new TaskGpu(null, null) : rank.gpu();
    devicePages = new DevicePages(gpu, pages.size(), census.width());
    deviceTrees = new DeviceTrees(gpu, devicePages, rules, bins, buds);
    VariableLengthCollectives.leaveToMllibUnless(
        rank.comm(), writer.allValid(), "a value is none of its feature's categories");
  }

  /** Bins the first input by its own quantiles. */
  static BinnedRows ofTraining(RankContext rank, TreeConfig rules, int trees) {
    Binner bins = Quantiles.find(rank.comm(), rules, rank.censuses().get(0), rank.inputs().get(0));
    return new BinnedRows(rank, 0, rules, bins, trees);
  }

  /** Draws the rows of new trees, and returns the sums of their roots. */
  double[] plant(int trees, long seed) {
    buds.clear();
    double[] sums = new double[trees * rules.sumCount()];
    Map<Integer, IntSupplier> streams = new HashMap<>();
    change(
        (page, sheet) -> {
          byte[][] times = new byte[trees][];
          if (rules.bagging().takesEachOnce()) {
            Arrays.fill(times, EACH_ONCE);
          } else {
            draw(
                times,
                page.rows(),
                streams.computeIfAbsent(page.partition, p -> rules.bagging().counts(seed, p)));
          }
          sheet.bags = new BaggedRows[trees];
          for (int tree = 0; tree < trees; tree++) {
            var bag = new BaggedRows(page.rows(), times[tree], tree);
            sheet.bags[tree] = bag;
            divider.sum(page, sheet.targets(page), bag, 0, bag.order.length, sums, tree);
          }
        });
    gpu.attempt(
        () -> {
          for (int p = 0; p < pages.size(); p++) {
            devicePages.plant(p, (DensePage) pages.get(p).get(), sheets.get(p).get(), weighted);
          }
          return true;
        });
    return sums;
  }

  /**
   * Returns device memory that starts with the layout's cells, or null if the CPU must fill them.
   */
  @Nullable PooledBuffer histogramsOnGpu(HistogramLayout layout, BinStatistics cells) {
    return gpu.attempt(
        () -> withSlots(layout.buds(), trees -> deviceTrees.histograms(trees, layout, cells)));
  }

  /** Visits the rows of some nodes, page by page. A node's slot is its place among them. */
  void forRuns(List<LearningNode> some, RunVisitor visitor) {
    catchUp();
    withSlots(
        some,
        trees -> {
          for (int p = 0; p < pages.size(); p++) {
            BinnedPage page = pages.get(p).get();
            RowState sheet = sheets.get(p).get();
            for (int tree : trees) {
              BaggedRows bag = sheet.bags[tree];
              bag.runs.forSlotted(
                  buds,
                  (bud, from, to) ->
                      visitor.visit(page, sheet.targets(page), bag, bud.slot, from, to));
            }
          }
          return true;
        });
  }

  /**
   * Returns the sums of each node's left child and right child, which must join {@link #buds} in
   * that order.
   */
  double[] split(List<LearningNode> parents) {
    var splitting = new Splitting(parents, buds.size());
    double[] sums =
        gpu.attempt(() -> withSlots(parents, trees -> deviceTrees.split(trees, parents)));
    if (sums != null) {
      ahead.add(splitting);
      return sums;
    }
    catchUp();
    return splitOnCpu(splitting);
  }

  /** Makes the labels what the first tree of boosting learns. */
  void startBoosting(BoostLoss loss) {
    change(
        (page, sheet) -> {
          sheet.predictions = new double[page.rows()];
          sheet.residuals = Arrays.stream(page.labels).map(loss::target).toArray();
        });
  }

  /** Adds a tree to the predictions, and makes their gradient what the next tree learns. */
  void boost(TreeNode root, double step, BoostLoss loss) {
    fetchBags();
    change(
        (page, sheet) -> {
          double[] predictions = sheet.predictions;
          // The rows that have just grown this tree are at its leaves already.
          BaggedRows bag = sheet.bags.length == 0 ? null : sheet.bags[0];
          for (int run = 0; bag != null && run < bag.runs.ids().length; run++) {
            double change = buds.get(bag.runs.ids()[run]).node.mean() * step;
            for (int i = bag.runs.start(run); i < bag.runs.ends()[run]; i++) {
              predictions[bag.order[i]] += change;
            }
          }
          for (int row = 0; row < page.rows(); row++) {
            if (bag == null || bag.times(row) == 0) {
              predictions[row] += leafOf(root, page, row).mean() * step;
            }
            sheet.residuals[row] = loss.descent(predictions[row], page.labels[row]);
          }
          sheet.bags = new BaggedRows[0];
        });
  }

  /** Returns the predictions' weighted error, and the weight. */
  double[] error(BoostLoss loss) {
    double[] sums = new double[2];
    for (int p = 0; p < pages.size(); p++) {
      BinnedPage page = pages.get(p).get();
      double[] predictions = sheets.get(p).get().predictions;
      for (int row = 0; row < page.rows(); row++) {
        sums[0] += loss.error(predictions[row], page.labels[row]) * page.weight(row);
        sums[1] += page.weight(row);
      }
    }
    return sums;
  }

  /** Visits each page, and changes nothing. */
  void forPages(BiConsumer<BinnedPage, RowState> visitor) {
    for (int p = 0; p < pages.size(); p++) {
      visitor.accept(pages.get(p).get(), sheets.get(p).get());
    }
  }

  /** Returns where a row goes from a node, or null if that is a leaf. */
  @Nullable TreeNode childOf(TreeNode node, BinnedPage page, int row) {
    TreeNode.Split split = node.split;
    if (split == null) {
      return null;
    }
    int bin = page.bin(row, split.feature(), bins.zeros[split.feature()]);
    return split.side(bin) == 0 ? node.left : node.right;
  }

  private TreeNode leafOf(TreeNode root, BinnedPage page, int row) {
    TreeNode node = root;
    while (node.split != null) {
      node = requireNonNull(childOf(node, page, row));
    }
    return node;
  }

  private static void draw(byte[][] times, int rows, IntSupplier counts) {
    Arrays.setAll(times, tree -> new byte[rows]);
    for (int row = 0; row < rows; row++) {
      for (byte[] ofTree : times) {
        ofTree[row] = (byte) counts.getAsInt();
      }
    }
  }

  private double[] splitOnCpu(Splitting splitting) {
    double[] sums = new double[2 * splitting.parents.size() * rules.sumCount()];
    return withSlots(
        splitting.parents,
        trees -> {
          change(
              (page, sheet) -> {
                double[] targets = sheet.targets(page);
                for (int tree : trees) {
                  divider.divide(page, targets, sheet.bags[tree], buds, splitting.firstChild, sums);
                }
              });
          return sums;
        });
  }

  /** Makes the GPU's splits again, after it has failed. A bag that has had them stays as it is. */
  private void catchUp() {
    ahead.forEach(this::splitOnCpu);
    ahead.clear();
  }

  private void fetchBags() {
    if (!ahead.isEmpty()) {
      gpu.attempt(
          () -> {
            for (int p = 0; p < pages.size(); p++) {
              RowState sheet = sheets.get(p).get();
              devicePages.fetch(p, sheet);
              sheets.get(p).set(sheet);
            }
            ahead.clear();
            return true;
          });
      catchUp();
    }
  }

  /** Gives the work the trees that these nodes are in. */
  private static <T> T withSlots(List<LearningNode> some, Function<int[], T> work) {
    for (int slot = 0; slot < some.size(); slot++) {
      some.get(slot).slot = slot;
    }
    try {
      return work.apply(some.stream().mapToInt(bud -> bud.tree).distinct().toArray());
    } finally {
      some.forEach(bud -> bud.slot = LearningNode.IDLE);
    }
  }

  private void change(BiConsumer<BinnedPage, RowState> pass) {
    for (int p = 0; p < pages.size(); p++) {
      RowState sheet = sheets.get(p).get();
      pass.accept(pages.get(p).get(), sheet);
      sheets.get(p).set(sheet);
    }
  }
}
