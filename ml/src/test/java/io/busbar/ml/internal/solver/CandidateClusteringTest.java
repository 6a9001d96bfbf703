package io.busbar.ml.internal.solver;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CandidateClusteringTest {
  /** A coarse grid gives ties, and points without weight give empty clusters. */
  @ParameterizedTest
  @CsvSource({"9, 2, 1000000, 0", "200, 50, 1000000, 1e9", "60, 15, 2, 0", "30, 28, 3, 0"})
  void theCentroidsAreMllibsBitForBit(int points, int count, int grid, double offset) {
    for (int seed = 0; seed < 20; seed++) {
      var random = new SplittableRandom(seed);
      List<double[]> all =
          Stream.generate(() -> random.ints(13, 0, grid).mapToDouble(i -> i + offset).toArray())
              .limit(points)
              .toList();
      double[] weights = random.ints(points, 0, 6).asDoubleStream().toArray();
      assertThat(CandidateClustering.cluster(all, weights, count))
          .containsExactlyElementsOf(CandidateClustering.byMllib(all, weights, count));
    }
  }
}
