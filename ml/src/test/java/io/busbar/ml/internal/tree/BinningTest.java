package io.busbar.ml.internal.tree;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import java.util.function.IntSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.math3.distribution.PoissonDistribution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BinningTest {
  @Test
  void aBinIsHowManyThresholdsAValueExceeds() {
    var random = new SplittableRandom(1);
    for (int count = 0; count < 70; count++) {
      double[] cuts = random.doubles(count, -9, 9).map(Math::rint).sorted().toArray();
      var binner = new Binner(new int[1], new double[][] {cuts});
      for (double value :
          new double[] {-Double.MAX_VALUE, -3, -0.0, 0, Double.MIN_VALUE, 2.5, 9, 1e308}) {
        assertThat(binner.of(0, value))
            .isEqualTo(DoubleStream.of(cuts).filter(cut -> cut < value).count());
      }
    }
  }

  @Test
  void aCategoryIsItsOwnBin() {
    var binner = new Binner(new int[] {3}, new double[1][0]);
    assertThat(DoubleStream.of(0, 2.5, 3, -0.5).mapToInt(value -> binner.of(0, value)))
        .containsExactly(0, 2, Binner.INVALID, Binner.INVALID);
  }

  @Test
  void fewValuesAreAllCutApartAndMissingWeightBelongsToZero() {
    double[] values = {4, -2, 4};
    double[] ones = {1, 1, 1};
    assertThat(Quantiles.findThresholds(values, ones, new int[3], 3, 5)).containsExactly(1);
    assertThat(Quantiles.findThresholds(values, ones, new int[3], 9, 5)).containsExactly(-1, 2);
  }

  @Test
  void manyValuesAreCutIntoEqualWeights() {
    double[] values = IntStream.rangeClosed(1, 12).asDoubleStream().toArray();
    double[] weights = DoubleStream.of(values).map(value -> value <= 3 ? 3 : 1).toArray();
    assertThat(Quantiles.findThresholds(values, weights, new int[12], 18, 2))
        .containsExactly(2.5, 6.5);
  }

  @ParameterizedTest
  @ValueSource(doubles = {1, 0.3, 0.0005})
  void drawsWithReplacementAreThoseOfMllibsDistribution(double rate) {
    var expected = new PoissonDistribution(rate);
    expected.reseedRandomGenerator(7L + 3 + 1);
    IntSupplier counts = new Bagging(rate, true).counts(7, 3);
    assertThat(IntStream.generate(counts).limit(20_000).toArray())
        .isEqualTo(expected.sample(20_000));
  }
}
