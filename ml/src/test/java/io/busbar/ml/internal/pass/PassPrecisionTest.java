package io.busbar.ml.internal.pass;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.loop.LocalTrainingData;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks the precision of the passes on columns far from zero and on extreme weights, without
 * Spark.
 */
class PassPrecisionTest {
  private static final double[] EQUAL = {};

  private LocalTrainingData data;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFirstRowOfTinyWeightCostsTheMomentsNoPrecision(boolean sparse) {
    double[][] rows = {{0, 1e9}, {1.7e15, 1}, {1.7e15 + 0.25, 3}};
    Moments moments = momentsOf(block(sparse, new double[] {1e-60, 1, 1}, rows));
    assertThat(moments.squaredDeviations())
        .containsExactly(new double[] {1 / 32.0, 2, 0}, within(1e-15));
    assertThat(moments.origin()[0] - 1.7e15 + moments.meanOffset()[0]).isEqualTo(0.125);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.1, -1.7e9, 1e200})
  void aConstantColumnHasExactlyZeroVariance(double value) {
    double[] weights = new SplittableRandom(1).doubles(1000).toArray();
    Moments moments = momentsOf(block(false, weights, copies(1000, value)));
    assertThat(moments.squaredDeviations()[0]).isZero();
    assertThat(moments.mean(0)).isEqualTo(value);
  }

  @Test
  void aDominantWeightDoesNotCancelTheVariance() {
    Moments moments = momentsOf(block(false, new double[] {1e20, 1}, new double[][] {{5}, {7}}));
    assertThat(moments.standardDeviations()[0]).isCloseTo(Math.sqrt(2), within(1e-15));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aColumnThatVariesOnlyByZerosOfTinyWeightFallsBackToMllib(boolean sparse) {
    RowBlock block = block(sparse, new double[] {1e20, 1e20, 1}, new double[][] {{5}, {5}, {0}});
    assertThatThrownBy(() -> momentsOf(block)).isInstanceOf(FallbackToMllib.class);
  }

  @ParameterizedTest
  @ValueSource(doubles = {1e300, 1e152, 1e-160})
  void squaresAtTheEndsOfADoublesRangeAreLeftToMllib(double size) {
    RowBlock values = block(false, EQUAL, new double[][] {{size}, {2 * size}, {4 * size}});
    assertThatThrownBy(() -> momentsOf(values)).isInstanceOf(FallbackToMllib.class);
    RowBlock weights = block(false, new double[] {size, size}, new double[][] {{5}, {7}});
    assertThatThrownBy(() -> momentsOf(weights)).isInstanceOf(FallbackToMllib.class);
  }

  @Test
  void sparseRowsTakeOnePassAndAreNotShifted() {
    Moments moments = momentsOf(block(true, EQUAL, new double[][] {{1e9, 1}, {0, 0}, {0, 2}}));
    assertThat(data.passes).isOne();
    assertThat(moments.origin()).containsOnly(0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aShiftChangesOnlyItsOwnColumns(boolean sparse) {
    var random = new SplittableRandom(2);
    double[][] rows = new double[9001][];
    Arrays.setAll(rows, i -> random.doubles(9).map(value -> value < 0.7 ? 0 : value).toArray());
    double[] weights = random.doubles(rows.length).toArray();
    double[] point = {3, 0, 0, 0, 5, 7, 0, 0, 11, 13};
    int seen = 0;
    for (RowBlock block : ColumnShift.of(point).shift(List.of(block(sparse, weights, rows)))) {
      for (int r = 0; r < block.rows(); r++, seen++) {
        double[] row = rows[seen];
        double[] shifted = IntStream.range(0, 9).mapToDouble(j -> row[j] - point[j]).toArray();
        assertThat(block.row(r)).isEqualTo(shifted);
        assertThat(block.labels()[r]).isEqualTo(-13);
        assertThat(block.weight(r)).isEqualTo(weights[seen]);
        assertThat(block.start(r + 1) - block.start(r))
            .isEqualTo(sparse ? DoubleStream.of(shifted).filter(value -> value != 0).count() : 9);
      }
    }
    assertThat(seen).isEqualTo(rows.length);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLargeClustersCentroidIsAccurateToTheLastBit(boolean sparse) {
    double value = 1.7e9 + 0.3;
    double[] sum = clusters(block(sparse, EQUAL, copies(200_000, value)), false, value);
    assertThat(sum[0] / sum[1]).isCloseTo(value, within(Math.ulp(value)));
  }

  @Test
  void aSparseRowsCostIncludesSmallCoordinatesThatItLacks() {
    double[] row = {1.7e12 + 0.7, 0, 1.7e9 + 0.1, 0};
    double[] sum = clusters(block(true, EQUAL, row), false, row[0], 0.003, row[2], 0.004);
    assertThat(sum[sum.length - 1]).isCloseTo(25e-6, withinPercentage(1e-8));
  }

  @Test
  void aRowFarFromZeroGoesToItsNearestCentroid() {
    double far = 1.7e15;
    for (int i = 0; i < 100; i++) {
      double near = 0.5 + (i - 49.5) / 1000;
      double[] row = {far + 0.5, near};
      double[] sum = clusters(block(false, EQUAL, row), false, far, 0, far + 1, 1);
      assertThat(sum[near < 0.5 ? 4 : 5]).as("the weight of %s", near).isOne();
    }
  }

  @Test
  void aTieInCosineDistanceGoesToTheFirstCentroid() {
    var random = new SplittableRandom(3);
    for (int i = 0; i < 100; i++) {
      List<Integer> counts = new ArrayList<>(random.ints(12, 0, 6).boxed().toList());
      counts.addAll(IntStream.range(0, 12).mapToObj(j -> counts.get((j + 5) % 12)).toList());
      double[] ones = DoubleStream.generate(() -> 1).limit(12).toArray();
      double[] centroids = counts.stream().mapToDouble(count -> count).toArray();
      assertThat(clusters(block(true, EQUAL, ones), true, centroids)[24]).isPositive();
    }
  }

  private static double[] clusters(RowBlock block, boolean cosine, double... centroids) {
    var pass = new ClusterPass(centroids.length / block.width(), block.width(), cosine, false);
    double[] sum = new double[pass.length()];
    pass.sum(List.of(block), centroids, sum);
    return sum;
  }

  private Moments momentsOf(RowBlock block) {
    double weight = IntStream.range(0, block.rows()).mapToDouble(block::weight).sum();
    data = new LocalTrainingData(block);
    return Moments.of(
        data,
        new InputSummary(
            block.width(),
            new long[] {block.rows()},
            new long[] {block.size()},
            weight,
            new double[0],
            false,
            true,
            0));
  }

  private static double[][] copies(int count, double value) {
    return Stream.generate(() -> new double[] {value}).limit(count).toArray(double[][]::new);
  }

  private static RowBlock block(boolean sparse, double[] weights, double[]... rows) {
    int width = rows[0].length;
    double[] all = Stream.of(rows).flatMapToDouble(DoubleStream::of).toArray();
    if (!sparse) {
      return new RowBlock(width, new double[rows.length], weights, new int[0], new int[0], all);
    }
    int[] starts = new int[rows.length + 1];
    for (int r = 0; r < rows.length; r++) {
      starts[r + 1] = starts[r] + (int) DoubleStream.of(rows[r]).filter(v -> v != 0).count();
    }
    int[] stored = IntStream.range(0, all.length).filter(at -> all[at] != 0).toArray();
    return new RowBlock(
        width,
        new double[rows.length],
        weights,
        starts,
        IntStream.of(stored).map(at -> at % width).toArray(),
        IntStream.of(stored).mapToDouble(at -> all[at]).toArray());
  }
}
