package io.busbar.ml.internal.tree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.busbar.collectives.internal.communicator.InProcessRanks;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.RankProgram;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TestSpillSpace;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.FitProgress;
import io.busbar.ml.internal.stage.TestCheckpoints;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.status.Fallbacks;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Grows trees on ranks that are threads, and checks each node against the rows that reach it. */
class TreeGrowerTest {
  private static final int PARTS = 7;
  private static final int ROWS = 60;
  private static final int[] ARITIES = {0, 0, 0, 3, 6};
  private static final int MIN_ROWS = 4;

  @TempDir Path folder;

  private record Row(double[] features, double label, double weight) {}

  private final List<Row> rows = new ArrayList<>();
  private boolean weighted;
  private boolean sparse;
  private long memory = Long.MAX_VALUE;
  private int inputs = 1;
  private FitProgress resumed;
  private FitProgress saved;
  private Checkpoints checkpoints = Checkpoints.NONE;
  private AssignedGpu gpu;
  private final Fallbacks fallbacks = new Fallbacks();

  @ParameterizedTest
  @CsvSource({
    "GINI, 2, false, false, 3",
    "ENTROPY, 4, false, true, 7",
    "GINI, 4, true, false, 1",
    "VARIANCE, 0, false, false, 2",
    "VARIANCE, 0, true, true, 3",
    "VARIANCE, 0, true, false, 7"
  })
  void everyNodeHasItsRowsSumsAndTheBestSplit(
      Impurity impurity, int classes, boolean hasWeights, boolean isSparse, int ranks)
      throws Exception {
    weighted = hasWeights;
    sparse = isSparse;
    generateRows(classes);
    TreeConfig config = config(impurity, classes, ARITIES.length, new Bagging(1, false));
    TreeNode root = run(ranks, new Forest(config, 1)).roots().get(0);
    assertThat(root.size()).isGreaterThan(15);
    check(root, rows, config, 0);
  }

  @ParameterizedTest
  @CsvSource({"1e15, false, false", "-1e100, true, false", "1e15, true, true"})
  void smallLabelsAreSplitBesideHugeOnes(double huge, boolean hasWeights, boolean isSparse)
      throws Exception {
    weighted = hasWeights;
    sparse = isSparse;
    generateRows(0);
    rows.replaceAll(row -> row.features[0] < -3 ? new Row(row.features, huge, row.weight) : row);
    TreeConfig config = config(Impurity.VARIANCE, 0, ARITIES.length, new Bagging(1, false));
    TreeNode small = run(3, new Forest(config, 1)).roots().get(0).right;
    assertThat(small.size()).isGreaterThan(15);
    check(small, rows.stream().filter(row -> row.label != huge).toList(), config, 1);
  }

  @ParameterizedTest
  @CsvSource({"ENTROPY, 2", "VARIANCE, 0"})
  void tinyWeightsFallBackOnAllRanksOnlyIfTheyDecideASplit(Impurity impurity, int classes)
      throws Exception {
    weighted = true;
    generateRows(classes);
    TreeConfig config = config(impurity, classes, ARITIES.length, new Bagging(1, false));
    rows.set(0, new Row(rows.get(0).features, 1, 1e-30));
    check(run(3, new Forest(config, 1)).roots().get(0), rows, config, 0);
    rows.set(0, new Row(rows.get(0).features, 0, 1e19));
    assertThatThrownBy(() -> run(3, new Forest(config, 1))).isInstanceOf(FallbackToMllib.class);
  }

  @Test
  void aForestIsTheSameOnAnyRanksInAnyLayoutAndFromDisk() throws Exception {
    generateRows(3);
    var forest = new Forest(config(Impurity.GINI, 3, 2, new Bagging(1, true)), 6);
    List<String> expected = shapes(run(1, forest));
    assertThat(expected).doesNotHaveDuplicates();
    sparse = true;
    assertThat(shapes(run(7, forest))).isEqualTo(expected);
    memory = 0;
    assertThat(shapes(run(2, forest))).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"tree", "forest", "boosting"})
  void treesAreTheSameIfTheFitPausesAtEveryChance(String kind) throws Exception {
    generateRows(0);
    boolean draws = kind.equals("forest");
    TreeConfig config =
        config(Impurity.VARIANCE, 0, draws ? 2 : ARITIES.length, new Bagging(0.8, draws));
    RankProgram<TreeRoots> program =
        kind.equals("boosting")
            ? new Boosting(config, BoostLoss.SQUARED, 5, 0.3, 0)
            : new Forest(config, draws ? 5 : 1);
    List<String> expected = shapes(run(2, program));
    saved = null;
    var always = new TestCheckpoints();
    checkpoints = always;
    TreeRoots found = always.runToTheEnd(pauses -> () -> run(1 + pauses % 3, program));
    assertThat(always.pauses).isGreaterThan(1);
    assertThat(shapes(found)).isEqualTo(expected);
  }

  @Test
  void boostingResumesFromTheTreesThatItHasSaved() throws Exception {
    generateRows(0);
    TreeConfig config = config(Impurity.VARIANCE, 0, ARITIES.length, new Bagging(0.6, false));
    List<String> expected = shapes(run(2, new Boosting(config, BoostLoss.SQUARED, 6, 0.3, 0)));
    assertThat(expected).hasSize(6);
    saved = null;
    run(2, new Boosting(config, BoostLoss.SQUARED, 3, 0.3, 0));
    resumed = saved;
    assertThat(resumed.steps()).isEqualTo(3);
    TreeRoots whole = run(3, new Boosting(config, BoostLoss.SQUARED, 6, 0.3, 0));
    assertThat(shapes(whole)).isEqualTo(expected);
    assertThat(whole.roots().get(2)).isSameAs(((TreeRoots) resumed).roots().get(2));
    assertThat(shapes((TreeRoots) saved)).isEqualTo(expected);
  }

  @Test
  void boostingResumesWithItsFirstThresholdsWhateverItWouldFindNow() throws Exception {
    generateRows(0);
    TreeConfig config = config(Impurity.VARIANCE, 0, ARITIES.length, new Bagging(1, false));
    run(2, new Boosting(config, BoostLoss.SQUARED, 2, 0.3, 0));
    resumed = saved;
    rows.get(0).features[0] = -4.5;
    List<String> found = shapes(run(2, new Boosting(config, BoostLoss.SQUARED, 5, 0.3, 0)));

    // The new value falls in the same bin as the smallest old one.
    rows.get(0).features[0] = -4;
    assertThat(found).isEqualTo(shapes(run(2, new Boosting(config, BoostLoss.SQUARED, 5, 0.3, 0))));
  }

  @Test
  void validationStopsBoostingOnceItGainsTooLittle() throws Exception {
    generateRows(0);
    inputs = 2;
    TreeConfig config = config(Impurity.VARIANCE, 0, ARITIES.length, new Bagging(1, false));
    assertThat(run(2, new Boosting(config, BoostLoss.SQUARED, 4, 0.3, 1e-9)).roots()).hasSize(4);
    assertThat(run(2, new Boosting(config, BoostLoss.SQUARED, 4, 0.3, 10)).roots()).hasSize(1);
  }

  @Test
  void aGpuThatRefusesTheKernelsFallsBackToTheCpuAtOnce() throws Exception {
    generateRows(2);
    var tree = new Forest(config(Impurity.GINI, 2, ARITIES.length, new Bagging(1, false)), 1);
    List<String> expected = shapes(run(1, tree));
    try (Gpu fake = new Gpu(new FakeCudaDriver(), Duration.ofSeconds(30))) {
      gpu = new AssignedGpu(fake, "0", 0, "");
      assertThat(shapes(run(1, tree))).isEqualTo(expected);
      assertThat(fake.devicePool().usedBytes()).isZero();
    }
    assertThat(fallbacks.counts().values()).containsExactly(1L);
  }

  @ParameterizedTest
  @CsvSource({"GINI, 2, false, 1", "ENTROPY, 4, true, 3", "VARIANCE, 0, true, 2"})
  void onAGpuEveryNodeHasItsRowsSumsAndTheBestSplit(
      Impurity impurity, int classes, boolean hasWeights, int ranks) throws Exception {
    try (Gpu real = new Gpu(TestGpus.realDriver(), Duration.ofSeconds(30))) {
      gpu = new AssignedGpu(real, "0", 0, "");
      everyNodeHasItsRowsSumsAndTheBestSplit(impurity, classes, hasWeights, false, ranks);
      assertThat(real.kernelTimer().count()).isGreaterThan(10);
    }
    assertThat(fallbacks.counts()).isEmpty();
  }

  @Test
  void onAGpuSmallLabelsAreSplitBesideHugeOnes() throws Exception {
    try (Gpu real = new Gpu(TestGpus.realDriver(), Duration.ofSeconds(30))) {
      gpu = new AssignedGpu(real, "0", 0, "");
      smallLabelsAreSplitBesideHugeOnes(-1e100, true, false);
      assertThat(real.kernelTimer().count()).isGreaterThan(5);
    }
    assertThat(fallbacks.counts()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 4, 9, 14, 24, 40})
  void treesAreTheSameWheneverTheirGpuFails(int launch) throws Exception {
    generateRows(0);
    TreeConfig some = config(Impurity.VARIANCE, 0, 2, new Bagging(1, true));
    TreeConfig all = config(Impurity.VARIANCE, 0, ARITIES.length, new Bagging(0.8, false));
    for (RankProgram<TreeRoots> program :
        List.of(new Forest(some, 12), new Boosting(all, BoostLoss.SQUARED, 4, 0.3, 0))) {
      try (Gpu real = TestGpus.failingAt(launch)) {
        gpu = null;
        List<String> expected = shapes(run(2, program));
        gpu = new AssignedGpu(real, "0", 0, "");
        assertThat(shapes(run(2, program))).isEqualTo(expected);
        assertThat(real.kernelTimer().count()).isGreaterThan(launch);
      }
    }
    assertThat(fallbacks.counts().values())
        .containsExactly(launch == 0 ? new Long[0] : new Long[] {2L});
  }

  @Test
  void oneInvalidCategoryFallsBackOnAllRanks() {
    generateRows(2);
    rows.get(rows.size() - 1).features[3] = 3;
    var tree = new Forest(config(Impurity.GINI, 2, ARITIES.length, new Bagging(1, false)), 1);
    assertThatThrownBy(() -> run(3, tree)).isInstanceOf(FallbackToMllib.class);
  }

  private void generateRows(int classes) {
    var random = new SplittableRandom(5);
    for (int i = 0; i < PARTS * ROWS; i++) {
      double[] x = {
        random.nextInt(-4, 5),
        random.nextInt(3) * 0.5,
        random.nextInt(400),
        random.nextInt(3),
        random.nextInt(6)
      };
      double score =
          Math.abs(x[0]) * x[1] + x[2] / 100 + x[3] % 2 + x[4] * 7 % 3 + random.nextDouble(2);
      rows.add(
          new Row(
              x,
              classes == 0 ? score : (int) (score / 2) % classes,
              weighted ? random.nextInt(4) * 0.7 : 1));
    }
  }

  /** With more bins than values, every cut is a candidate, and feature 2 needs two bytes. */
  private TreeConfig config(Impurity impurity, int classes, int featuresPerNode, Bagging bagging) {
    int bins = weighted ? 400 : 255;
    if (!weighted) {
      rows.forEach(row -> row.features[2] -= row.features[2] % 10);
    }
    return new TreeConfig(
        impurity,
        classes,
        ARITIES,
        bins,
        5,
        MIN_ROWS,
        0,
        0,
        32 << 10,
        featuresPerNode,
        bagging,
        11);
  }

  private TreeRoots run(int ranks, RankProgram<TreeRoots> program) throws Exception {
    long[] counts = LongStream.generate(() -> ROWS).limit(PARTS).toArray();
    long[] values =
        LongStream.generate(() -> sparse ? 1 : ROWS * ARITIES.length).limit(PARTS).toArray();
    double weight = rows.stream().mapToDouble(Row::weight).sum();
    var inputSummary =
        new InputSummary(ARITIES.length, counts, values, weight, new double[0], true, weighted, 0);
    List<TreeRoots> found =
        InProcessRanks.run(
                ranks,
                gpu == null ? null : gpu.gpu(),
                comm -> {
                  List<BlockPartition> parts =
                      IntStream.range(0, PARTS)
                          .filter(p -> p % ranks == comm.rank())
                          .mapToObj(this::part)
                          .toList();
                  var space = new TestSpillSpace(memory, folder);
                  try (SpillableStore store = new SpillableStore(space);
                      TaskGpu own = new TaskGpu(gpu, fallbacks)) {
                    TreeRoots trees =
                        program.run(
                            new RankContext(
                                comm,
                                new int[ranks],
                                Collections.nCopies(inputs, inputSummary),
                                Collections.nCopies(inputs, parts),
                                store,
                                own,
                                resumed,
                                state -> {
                                  if (comm.rank() == 0) {
                                    saved = state.get().mergeWith(saved);
                                  }
                                },
                                checkpoints));
                    assertThat(space.reads > 0).isEqualTo(memory == 0);
                    return Optional.of(trees);
                  } catch (FitPaused pause) {
                    return Optional.<TreeRoots>empty();
                  }
                })
            .stream()
            .flatMap(Optional::stream)
            .toList();
    if (found.isEmpty()) {
      return null;
    }
    assertThat(found.stream().map(TreeGrowerTest::shapes).distinct()).hasSize(1);
    return found.get(0);
  }

  private BlockPartition part(int index) {
    List<Row> own = rows.subList(index * ROWS, (index + 1) * ROWS);
    return new BlockPartition(
        index,
        List.of(
            new RowBlock(
                ARITIES.length,
                own.stream().mapToDouble(Row::label).toArray(),
                own.stream().mapToDouble(Row::weight).toArray(),
                new int[0],
                new int[0],
                own.stream().flatMapToDouble(row -> Arrays.stream(row.features)).toArray())));
  }

  private static List<String> shapes(TreeRoots trees) {
    return trees.roots().stream().map(TreeGrowerTest::shape).toList();
  }

  private static String shape(TreeNode node) {
    return node.rows()
        + (node.split == null ? "" : node.split + shape(node.left) + "|" + shape(node.right));
  }

  private static void check(TreeNode node, List<Row> here, TreeConfig config, int depth) {
    assertThat(node.sums).containsExactly(sums(here, config), within(1e-9));
    double best = 0;
    for (int f = 0; f < ARITIES.length && depth < config.maxDepth(); f++) {
      int feature = f;
      for (int set = 1; set < 1 << ARITIES[f]; set++) {
        int bits = set;
        // For two classes MLlib sorts categories by a count, which need not find the best set.
        if (config.isUnordered(f)) {
          best =
              Math.max(
                  best, gain(here, row -> (bits >> (int) row.features[feature] & 1) == 1, config));
        }
      }
      for (Row cut : ARITIES[f] == 0 ? here : List.<Row>of()) {
        best =
            Math.max(
                best, gain(here, row -> row.features[feature] <= cut.features[feature], config));
      }
    }
    TreeNode.Split split = node.split;
    if (split == null) {
      assertThat(best).isLessThan(1e-12);
      return;
    }
    Predicate<Row> left =
        row ->
            split.categories() == null
                ? row.features[split.feature()] <= split.threshold()
                : split.categories().get((int) row.features[split.feature()]);
    assertThat(node.gain)
        .isCloseTo(gain(here, left, config), within(1e-12))
        .isGreaterThan(best - 1e-12);
    check(node.left, here.stream().filter(left).toList(), config, depth + 1);
    check(node.right, here.stream().filter(left.negate()).toList(), config, depth + 1);
  }

  private static double gain(List<Row> here, Predicate<Row> goesLeft, TreeConfig config) {
    Impurity impurity = config.impurity();
    double[] all = sums(here, config);
    double gain = impurity.of(all);
    for (Predicate<Row> side : List.of(goesLeft, goesLeft.negate())) {
      double[] sums = sums(here.stream().filter(side).toList(), config);
      if (sums[sums.length - 1] < MIN_ROWS) {
        return -1;
      }
      gain -= impurity.weight(sums) / impurity.weight(all) * impurity.of(sums);
    }
    return gain;
  }

  private static double[] sums(List<Row> here, TreeConfig config) {
    double[] sums = new double[config.sumCount()];
    for (Row row : here) {
      if (config.classes() > 0) {
        sums[(int) row.label] += row.weight;
      } else {
        sums[0] += row.weight;
        sums[1] += row.weight * row.label;
        sums[2] += row.weight * row.label * row.label;
      }
      sums[sums.length - 1]++;
    }
    return sums;
  }
}
