package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.ClusterPass;
import io.busbar.ml.internal.pass.KMeansParallelSampler;
import io.busbar.ml.internal.pass.RowIdSelector;
import java.io.Serializable;
import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.util.random.XORShiftRandom;

/**
 * Chooses the same initial centroids as MLlib's k-means.
 *
 * @param sample the ids of the rows that Spark's {@code takeSample} picks: all centroids for random
 *     initialization, or the first for k-means||
 * @param rounds the rounds of k-means||, or 0 for random initialization
 */
public record KMeansInitializer(int count, int seed, long[] sample, int rounds)
    implements Serializable {
  private static final long MAX_MOSTLY_ZERO_VALUES = 8 << 20;

  /**
   * Runs on the driver. The sample depends only on the partitions' sizes, so this reads no input
   * rows.
   */
  public static KMeansInitializer of(
      JavaSparkContext spark, InputSummary inputSummary, int count, long userSeed, int rounds) {
    int seed = new XORShiftRandom(userSeed).nextInt();
    List<Long> ids =
        spark
            .parallelize(
                LongStream.of(inputSummary.rows()).boxed().toList(), inputSummary.rows().length)
            .<Long>mapPartitionsWithIndex(
                (partition, size) ->
                    LongStream.range(0, size.next())
                        .map(row -> InputSummary.rowId(partition, row))
                        .iterator(),
                false)
            .takeSample(false, rounds == 0 ? count : 1, seed);
    return new KMeansInitializer(count, seed, ids.stream().mapToLong(id -> id).toArray(), rounds);
  }

  /**
   * Returns whether the candidates are small enough. Busbar holds them dense, in one array that
   * every task copies, whereas MLlib's may be sparse.
   */
  public boolean suits(InputSummary inputSummary) {
    long values = candidates() * inputSummary.width();
    return values < Integer.MAX_VALUE / 2
        && (rounds == 0 || values <= MAX_MOSTLY_ZERO_VALUES || inputSummary.density() > 0.5);
  }

  /** Estimates the largest number of candidates. */
  long candidates() {
    return count * (1 + 2L * rounds);
  }

  /**
   * Returns the centroids, concatenated. There are fewer than {@code count} if too few candidates
   * are distinct.
   */
  double[] centroids(TrainingData rows, int width, boolean cosine) {
    List<double[]> candidates = new ArrayList<>(RowIdSelector.fetch(rows, sample));
    for (int round = 0; round < rounds; round++) {
      double[] all = joined(candidates);
      var pass = new ClusterPass(candidates.size(), width, cosine, true);
      double cost = rows.sum(pass, all)[pass.costAt()];
      candidates.addAll(
          rows.select(
              new KMeansParallelSampler(seed, round, 2.0 * count / cost, width, cosine), all));
    }
    List<double[]> distinct =
        candidates.stream().map(DenseVector::new).distinct().map(DenseVector::values).toList();
    if (distinct.size() <= count) {
      return joined(distinct);
    }
    double[] nearest =
        rows.sum(new ClusterPass(distinct.size(), width, cosine, true), joined(distinct));
    return joined(
        CandidateClustering.cluster(distinct, Arrays.copyOf(nearest, distinct.size()), count));
  }

  private static double[] joined(List<double[]> vectors) {
    DoubleBuffer all = DoubleBuffer.allocate(vectors.size() * vectors.get(0).length);
    vectors.forEach(all::put);
    return all.array();
  }
}
