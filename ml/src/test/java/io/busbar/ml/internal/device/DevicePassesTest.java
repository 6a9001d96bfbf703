package io.busbar.ml.internal.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.loop.IterationState;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.loop.RowSelector;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.ClusterPass;
import io.busbar.ml.internal.pass.Gramian;
import io.busbar.ml.internal.pass.KMeansParallelSampler;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;
import io.busbar.ml.internal.pass.Residuals;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.status.Fallbacks;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs every pass on a GPU, and compares it with the same pass on the CPU. */
class DevicePassesTest implements TrainingData {
  private static final int WIDTH = 70;
  private static final int ROWS = 150;

  private final SplittableRandom random = new SplittableRandom(6);
  private final Fallbacks fallbacks = new Fallbacks();
  private final DevicePartitionCache cache = new DevicePartitionCache(id -> true);

  /** Dense blocks, sparse blocks, sparse blocks with few zeros, and changes between these. */
  private final List<BlockPartition> parts =
      List.of(
          new BlockPartition(0, List.of(block(1), block(1))),
          new BlockPartition(1, List.of(block(0.03), block(0.03), block(0.2))),
          new BlockPartition(2, List.of(block(0.4), block(0.02), block(1))));

  private DeviceRows rows;

  @ParameterizedTest
  @CsvSource({"false, 1000000000", "false, 450000", "true, 1000000000", "true, 8000000"})
  void sumsMatchTheCpuWithAndWithoutCublas(boolean libraries, long limitBytes) {
    CudaDriver real = TestGpus.realDriver();
    CudaDriver driver = libraries ? real : TestGpus.replacing(real, "algebra", (a, b) -> null);
    try (Gpu gpu = new Gpu(driver, Duration.ofSeconds(30), limitBytes);
        cache) {
      fit(gpu, this::makeEveryPass);
      assertThat(real.algebra().denseProducts() > 0).isEqualTo(libraries);
      assertThat(real.algebra().sparseProducts() > 0).isEqualTo(libraries);
      assertThat(cache.uploads() < parts.size()).as("streams").isEqualTo(limitBytes < 1 << 20);
    }
  }

  @Test
  void aSecondFitReusesTheUploadedRows() {
    try (Gpu gpu = new Gpu(TestGpus.realDriver(), Duration.ofSeconds(30));
        cache) {
      for (int fit = 0; fit < 2; fit++) {
        fit(gpu, () -> sum(new Residuals(WIDTH, 0), point(WIDTH + 1)));
        assertThat(cache.uploads()).isEqualTo(parts.size());
      }
    }
  }

  @Override
  public double[] sum(Pass pass, double[] point) {
    double[] expected = new double[pass.length()];
    pass.sum(BlockPartition.chain(parts), point, expected);
    double[] found = new double[pass.length()];
    rows.tryRun(() -> pass.sum(rows, point)).read(0, found);
    double largest = DoubleStream.of(expected).map(Math::abs).max().orElseThrow();
    assertThat(found).as("%s", pass).containsExactly(expected, within(1e-13 * largest));
    return found;
  }

  @Override
  public List<double[]> select(RowSelector selector, double[] point) {
    List<double[]> expected = selector.pick(parts.get(2), point, null);
    assertThat(rows.tryRun(() -> selector.pick(parts.get(2), point, rows)))
        .isNotEmpty()
        .containsExactlyElementsOf(expected);
    return expected;
  }

  @Override
  public IterationState resumed() {
    return null;
  }

  @Override
  public void reportProgress(Supplier<IterationState> state) {}

  private void fit(Gpu gpu, Runnable passes) {
    try (TaskGpu task = new TaskGpu(new AssignedGpu(gpu, "0", 0, ""), fallbacks);
        DeviceRows own = new DeviceRows(task, parts, cache, 0)) {
      rows = own;
      passes.run();
    }
    assertThat(fallbacks.counts()).isEmpty();
  }

  private void makeEveryPass() {
    for (Loss loss : Loss.values()) {
      var pass = new LossPass(loss, 1.35, loss == Loss.SOFTMAX ? 35 : 1, WIDTH);
      double[] point = point(pass.lossAt());
      point[pass.scaleAt()] = 0.7;
      sum(pass, point);
    }
    sum(new Residuals(WIDTH, 0.5), point(WIDTH + 1));
    for (boolean cosine : new boolean[] {false, true}) {
      double[] centroids = point(40 * WIDTH);
      System.arraycopy(centroids, 0, centroids, 37 * WIDTH, WIDTH); // A tie.
      sum(new ClusterPass(40, WIDTH, cosine, false), centroids);
      sum(new ClusterPass(40, WIDTH, cosine, true), centroids);
      select(new KMeansParallelSampler(1, 0, 0.02, WIDTH, cosine), centroids);
    }
    var origin = new ColumnShift(new int[] {3}, new double[] {9}, 2);
    sum(new LossPass(Loss.SQUARED, 1, 1, WIDTH, origin), point(WIDTH + 2));
    for (long values : new long[] {1, WIDTH}) {
      var inputSummary =
          new InputSummary(
              WIDTH, new long[] {1}, new long[] {values}, 960, new double[0], true, true, 1);
      Gramian.of(this, inputSummary, Moments.of(this, inputSummary), WIDTH + 1);
      Gramian.of(this, inputSummary, Moments.of(this, inputSummary), WIDTH);
    }
  }

  private double[] point(int length) {
    return random.doubles(length, -0.5, 0.5).toArray();
  }

  /** Every row stores its first column, and every fifth row has weight 0. */
  private RowBlock block(double density) {
    double[] labels = random.ints(ROWS, 0, 2).asDoubleStream().toArray();
    double[] weights = IntStream.range(0, ROWS).mapToDouble(r -> r % 5 * 0.4).toArray();
    if (density == 1) {
      return new RowBlock(WIDTH, labels, weights, new int[0], new int[0], point(ROWS * WIDTH));
    }
    int[] stored =
        IntStream.range(0, ROWS * WIDTH)
            .filter(at -> at % WIDTH == 0 || random.nextDouble() < density)
            .toArray();
    int[] starts =
        IntStream.rangeClosed(0, stored.length)
            .filter(i -> i == stored.length || stored[i] % WIDTH == 0)
            .toArray();
    int[] columns = IntStream.of(stored).map(at -> at % WIDTH).toArray();
    return new RowBlock(WIDTH, labels, weights, starts, columns, point(stored.length));
  }
}
