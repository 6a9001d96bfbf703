package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Part;
import io.busbar.ml.internal.loop.Rank;
import io.busbar.ml.internal.loop.Shelf;
import io.busbar.ml.internal.loop.Uneven;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;

/** One rank's rows of one input, and the passes over them. Not thread-safe. */
final class BinnedRows {
  private static final byte[] EACH_ONCE = {};

  final Bins bins;
  final boolean weighted;
  final boolean sparse;

  /** The nodes of the trees that grow, or grew last, by id. The roots come first. */
  final List<Bud> buds = new ArrayList<>();

  private final Rules rules;
  private final Divider divider;
  private final List<Shelf.Item<Page>> pages = new ArrayList<>();
  private final List<Shelf.Item<Sheet>> sheets = new ArrayList<>();
  private int plantings;

  /** Takes a stretch of a bag's order. */
  interface RunVisitor {
    void visit(int number, Page page, double[] targets, Bag bag, int slot, int start, int end);
  }

  /** All ranks must call this. Takes how many trees grow at once. */
  BinnedRows(Rank rank, int input, Rules rules, Bins bins, int trees) {
    this.rules = rules;
    this.bins = bins;
    divider = new Divider(rules, bins);
    Census census = rank.censuses().get(input);
    weighted = census.weighted();
    var writer = new PageWriter(bins, census, trees);
    sparse = writer.sparse;
    for (Part part : rank.inputs().get(input)) {
      writer.write(
          part,
          page -> {
            pages.add(rank.shelf().put(page));
            sheets.add(rank.shelf().put(new Sheet()));
          });
    }
    Uneven.leaveToMllibUnless(
        rank.comm(), writer.allValid(), "a value is none of its feature's categories");
  }

  /** Bins the first input by its own quantiles. */
  static BinnedRows ofTraining(Rank rank, Rules rules, int trees) {
    Bins bins = Quantiles.find(rank.comm(), rules, rank.censuses().get(0), rank.inputs().get(0));
    return new BinnedRows(rank, 0, rules, bins, trees);
  }

  /** Draws the rows of new trees, and returns the sums of their roots. */
  double[] plant(int trees, long seed) {
    buds.clear();
    plantings++;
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
          sheet.bags = new Bag[trees];
          for (int tree = 0; tree < trees; tree++) {
            var bag = new Bag(page.rows(), times[tree], tree);
            sheet.bags[tree] = bag;
            divider.sum(page, sheet.targets(page), bag, 0, bag.order.length, sums, tree);
          }
        });
    return sums;
  }

  int pageCount() {
    return pages.size();
  }

  /** Returns how often trees have been planted. The targets change only in between. */
  int plantings() {
    return plantings;
  }

  /** Visits the rows of some nodes, page by page. A node's slot is its place among them. */
  void forRuns(List<Bud> some, RunVisitor visitor) {
    int[] trees = giveSlots(some);
    try {
      for (int p = 0; p < pages.size(); p++) {
        Page page = pages.get(p).get();
        Sheet sheet = sheets.get(p).get();
        for (int tree : trees) {
          Bag bag = sheet.bags[tree];
          for (int run = 0; run < bag.buds.length; run++) {
            int slot = buds.get(bag.buds[run]).slot;
            if (slot != Bud.IDLE) {
              visitor.visit(p, page, sheet.targets(page), bag, slot, bag.start(run), bag.ends[run]);
            }
          }
        }
      }
    } finally {
      some.forEach(bud -> bud.slot = Bud.IDLE);
    }
  }

  /**
   * Returns the sums of each node's left child and right child, which must join {@link #buds} in
   * that order.
   */
  double[] split(List<Bud> parents) {
    double[] sums = new double[2 * parents.size() * rules.sumCount()];
    int[] trees = giveSlots(parents);
    change(
        (page, sheet) -> {
          for (int tree : trees) {
            divider.divide(page, sheet.targets(page), sheet.bags[tree], buds, sums);
          }
        });
    parents.forEach(bud -> bud.slot = Bud.IDLE);
    return sums;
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
  void boost(Node root, double step, BoostLoss loss) {
    change(
        (page, sheet) -> {
          double[] predictions = sheet.predictions;
          // The rows that have just grown this tree are at its leaves already.
          Bag bag = sheet.bags.length == 0 ? null : sheet.bags[0];
          for (int run = 0; bag != null && run < bag.buds.length; run++) {
            double change = buds.get(bag.buds[run]).node.mean() * step;
            for (int i = bag.start(run); i < bag.ends[run]; i++) {
              predictions[bag.order[i]] += change;
            }
          }
          for (int row = 0; row < page.rows(); row++) {
            if (bag == null || bag.times(row) == 0) {
              predictions[row] += leafOf(root, page, row).mean() * step;
            }
            sheet.residuals[row] = loss.descent(predictions[row], page.labels[row]);
          }
          sheet.bags = new Bag[0];
        });
  }

  /** Returns the predictions' weighted error, and the weight. */
  double[] error(BoostLoss loss) {
    double[] sums = new double[2];
    for (int p = 0; p < pages.size(); p++) {
      Page page = pages.get(p).get();
      double[] predictions = sheets.get(p).get().predictions;
      for (int row = 0; row < page.rows(); row++) {
        sums[0] += loss.error(predictions[row], page.labels[row]) * page.weight(row);
        sums[1] += page.weight(row);
      }
    }
    return sums;
  }

  private Node leafOf(Node root, Page page, int row) {
    Node node = root;
    for (Node.Split split = node.split; split != null; split = node.split) {
      int bin = page.bin(row, split.feature(), bins.zeros[split.feature()]);
      node = requireNonNull(split.side(bin) == 0 ? node.left : node.right);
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

  /** Returns the trees that these nodes are in. */
  private static int[] giveSlots(List<Bud> some) {
    for (int slot = 0; slot < some.size(); slot++) {
      some.get(slot).slot = slot;
    }
    return some.stream().mapToInt(bud -> bud.tree).distinct().toArray();
  }

  private void change(BiConsumer<Page, Sheet> pass) {
    for (int p = 0; p < pages.size(); p++) {
      Sheet sheet = sheets.get(p).get();
      pass.accept(pages.get(p).get(), sheet);
      sheets.get(p).set(sheet);
    }
  }
}
