package io.busbar.ml.internal.pass;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.loop.LocalTrainingData;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TestSpillSpace;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.util.random.XORShiftRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares each pass with its textbook definition, on dense and on sparse rows. */
class PassDefinitionsTest {
  private static final int ROWS = 45;
  private static final int WIDTH = 11;

  private final SplittableRandom random = new SplittableRandom(4);

  @ParameterizedTest
  @CsvSource({
    "LOGISTIC, 11, false", "LOGISTIC, 11, true", "LOGISTIC, 70000, true",
    "SOFTMAX, 11, false", "SOFTMAX, 11, true", "SOFTMAX, 30000, true",
    "HINGE, 11, false", "SQUARED, 11, true", "HUBER, 11, false"
  })
  void aLossPassSumsTheLossAndItsGradient(Loss loss, int width, boolean sparse) {
    RowBlock block = block(width, sparse);
    var pass = new LossPass(loss, 1.35, loss == Loss.SOFTMAX ? 3 : 1, width);
    double[] point = random.doubles(pass.lossAt(), -1, 1).toArray();
    point[pass.scaleAt()] = 0.7;
    double[] sum = new LocalTrainingData(block).sum(pass, point);
    assertThat(sum[pass.lossAt()]).isCloseTo(lossOf(pass, block, point), within(1e-10));

    double[] direction = random.doubles(point.length, -1e-6, 1e-6).toArray();
    double[] ahead = point.clone();
    double[] behind = point.clone();
    Arrays.setAll(ahead, i -> point[i] + direction[i]);
    Arrays.setAll(behind, i -> point[i] - direction[i]);
    assertThat(total(direction.length, i -> sum[i] * direction[i]))
        .isCloseTo((lossOf(pass, block, ahead) - lossOf(pass, block, behind)) / 2, within(1e-11));
  }

  @ParameterizedTest
  @CsvSource({"false, 0", "false, 1", "true, 0", "true, 1"})
  void theGramianHasTheProductsAboutTheMeans(boolean sparse, int labels) {
    RowBlock block = block(30, sparse);
    double weight = total(ROWS, block::weight);
    var inputSummary =
        new InputSummary(
            30, new long[] {ROWS}, new long[] {block.size()}, weight, new double[0], true, true, 1);
    var rows = new LocalTrainingData(block);
    double[] sums = Gramian.of(rows, inputSummary, Moments.of(rows, inputSummary), 30 + labels);
    double[][] centred = new double[30 + labels][];
    Arrays.setAll(
        centred,
        j -> {
          IntToDoubleFunction of = r -> j == 30 ? block.labels()[r] : block.row(r)[j];
          double mean = total(ROWS, r -> block.weight(r) * of.applyAsDouble(r)) / weight;
          return IntStream.range(0, ROWS).mapToDouble(r -> of.applyAsDouble(r) - mean).toArray();
        });
    for (int i = 0; i < centred.length; i++) {
      for (int j = 0; j <= i; j++) {
        double[] a = centred[i];
        double[] b = centred[j];
        assertThat(sums[Gramian.at(i, j)])
            .isCloseTo(total(ROWS, r -> block.weight(r) * a[r] * b[r]), within(1e-11));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aClusterPassSumsTheRowsOfEachCentroid(boolean sparse) {
    RowBlock block = block(WIDTH, sparse);
    double[] centroids = random.doubles(3 * WIDTH, -0.5, 0.5).toArray();
    var pass = new ClusterPass(3, WIDTH, false, false);
    double[] expected = new double[pass.length()];
    for (int r = 0; r < ROWS; r++) {
      double[] row = block.row(r);
      int centroid = nearest(row, centroids);
      for (int j = 0; j < WIDTH; j++) {
        expected[centroid * WIDTH + j] += block.weight(r) * row[j];
      }
      expected[pass.weightsAt() + centroid] += block.weight(r);
      expected[pass.costAt() - 1]++;
      expected[pass.costAt()] += block.weight(r) * distance(row, centroids, centroid);
    }
    assertThat(new LocalTrainingData(block).sum(pass, centroids))
        .containsExactly(expected, within(1e-11));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void kMeansParallelSamplesRowsByTheirCosts(boolean sparse) {
    RowBlock block = block(WIDTH, sparse);
    double[] centroids = random.doubles(2 * WIDTH, -0.5, 0.5).toArray();
    var draws = new XORShiftRandom(9 ^ (1 << 16));
    List<double[]> expected = new ArrayList<>();
    for (int r = 0; r < ROWS; r++) {
      double[] row = block.row(r);
      if (draws.nextDouble() < distance(row, centroids, nearest(row, centroids)) / 8) {
        expected.add(row);
      }
    }
    assertThat(expected).hasSizeBetween(3, ROWS - 3);
    assertThat(
            new LocalTrainingData(block)
                .select(new KMeansParallelSampler(9, 1, 1 / 8.0, WIDTH, false), centroids))
        .containsExactlyElementsOf(expected);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void panelsGiveTheSumsOfTheRowsThatTheyHold(int outputs) {
    int width = 70_000;
    var origin = new ColumnShift(new int[] {5000}, new double[] {0.25}, 0);
    var pass = new LossPass(outputs == 1 ? Loss.LOGISTIC : Loss.SOFTMAX, 0, outputs, width, origin);
    List<RowBlock> blocks = Stream.generate(() -> block(width, true)).limit(800).toList();
    double[] point = random.doubles(pass.lossAt(), -1, 1).toArray();
    double[] expected = new double[pass.length()];
    pass.sum(blocks, point, expected);
    for (long memory : new long[] {1 << 20, 1 << 30}) {
      var space = new TestSpillSpace(memory, null);
      double[] found = new double[pass.length()];
      pass.prepare(blocks, new SpillableStore(space)).sum(point, found);
      assertThat(found).containsExactly(expected, within(1e-8));
      assertThat(space.used > 0).as("has panels").isEqualTo(memory > 1 << 20);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void residualsHaveTheErrorsOfAModel(boolean sparse) {
    RowBlock block = block(WIDTH, sparse);
    double[] point = random.doubles(WIDTH + 1, -1, 1).toArray();
    IntToDoubleFunction error =
        r -> block.labels()[r] - point[WIDTH] - total(WIDTH, j -> block.row(r)[j] * point[j]);
    double[] sum = new LocalTrainingData(block).sum(new Residuals(WIDTH, 0.5), point);
    assertThat(sum[Residuals.ROWS]).isEqualTo(ROWS - ROWS / 5);
    assertThat(sum[Residuals.ABSOLUTE_ERRORS])
        .isCloseTo(
            total(ROWS, r -> block.weight(r) * Math.abs(error.applyAsDouble(r))), within(1e-11));
    assertThat(sum[Residuals.LABELS] - sum[Residuals.PREDICTIONS])
        .isCloseTo(total(ROWS, r -> block.weight(r) * error.applyAsDouble(r)), within(1e-11));
  }

  @Test
  void rowsAreFetchedInTheOrderOfTheGivenIds() {
    RowBlock first = block(WIDTH, false);
    RowBlock second = block(WIDTH, true);
    var rows = new LocalTrainingData(first, second);
    assertThat(RowIdSelector.fetch(rows, ROWS, 2, ROWS - 1, 2))
        .containsExactly(second.row(0), first.row(2), first.row(ROWS - 1), first.row(2));
    assertThatThrownBy(() -> RowIdSelector.fetch(rows, 2 * ROWS))
        .isInstanceOf(FallbackToMllib.class);
  }

  private static double lossOf(LossPass pass, RowBlock block, double[] point) {
    return total(
        ROWS,
        r -> {
          double[] row = block.row(r);
          double[] scores = new double[pass.outputs()];
          Arrays.setAll(
              scores,
              k ->
                  point[pass.offsetsAt() + k]
                      + total(row.length, j -> row[j] * point[k * row.length + j]));
          return block.weight(r) * lossOf(pass, scores, block.labels()[r], point[pass.scaleAt()]);
        });
  }

  private static double lossOf(LossPass pass, double[] scores, double label, double scale) {
    double margin = (2 * label - 1) * scores[0];
    double error = Math.abs(scores[0] - label);
    double limit = pass.parameter();
    return switch (pass.loss()) {
      case LOGISTIC -> Math.log(1 + Math.exp(-margin));
      case SOFTMAX -> Math.log(total(3, k -> Math.exp(scores[k]))) - scores[(int) label];
      case HINGE -> Math.max(0, 1 - margin);
      case SQUARED -> Math.pow(scores[0] - label * limit, 2) / 2;
      case HUBER ->
          error <= scale * limit
              ? (scale + error * error / scale) / 2
              : (scale + 2 * limit * error - scale * limit * limit) / 2;
    };
  }

  private static int nearest(double[] row, double[] centroids) {
    return IntStream.range(0, centroids.length / WIDTH)
        .reduce((a, b) -> distance(row, centroids, b) < distance(row, centroids, a) ? b : a)
        .orElseThrow();
  }

  private static double distance(double[] row, double[] centroids, int centroid) {
    return total(WIDTH, j -> Math.pow(row[j] - centroids[centroid * WIDTH + j], 2));
  }

  private static double total(int count, IntToDoubleFunction term) {
    return IntStream.range(0, count).mapToDouble(term).sum();
  }

  /** A sparse row has up to five values. Every fifth row has no weight. */
  private RowBlock block(int width, boolean sparse) {
    double[] labels = random.ints(ROWS, 0, 2).asDoubleStream().toArray();
    double[] weights = IntStream.range(0, ROWS).mapToDouble(r -> r % 5 * 0.4).toArray();
    int[] starts = new int[sparse ? ROWS + 1 : 0];
    IntStream.Builder columns = IntStream.builder();
    for (int r = 0; sparse && r < ROWS; r++) {
      random.ints(0, width).distinct().limit(r % 6).sorted().forEach(columns);
      starts[r + 1] = starts[r] + r % 6;
    }
    double[] values = random.doubles(sparse ? starts[ROWS] : (long) ROWS * width, -1, 1).toArray();
    return new RowBlock(width, labels, weights, starts, columns.build().toArray(), values);
  }
}
