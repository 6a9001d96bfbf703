package io.busbar.ml.internal.tree;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.ml.internal.compat.ScalaMaps;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.util.random.BernoulliSampler;
import org.apache.spark.util.random.XORShiftRandom;
import scala.reflect.ClassTag$;

/**
 * Finds the same split thresholds as MLlib, from the same sample of rows. Each rank receives and
 * sorts the sampled values of some features. A large sample is processed in several batches of
 * features.
 */
final class Quantiles {
  private static final int MIN_SAMPLE_ROWS = 10_000;

  /** About how many values a rank receives in one batch. */
  private static final int BATCH_VALUES = 1 << 20;

  // The fields of a sampled value, which is sent as four doubles.
  private static final int FEATURE = 0;
  private static final int VALUE = 1;
  private static final int WEIGHT = 2;
  private static final int PARTITION = 3;
  private static final int FIELDS = 4;

  private final Communicator comm;
  private final TreeConfig config;
  private final InputSummary inputSummary;
  private final List<BlockPartition> parts;
  private final double fraction;

  private Quantiles(
      Communicator comm, TreeConfig config, InputSummary inputSummary, List<BlockPartition> parts) {
    this.comm = comm;
    this.config = config;
    this.inputSummary = inputSummary;
    this.parts = parts;
    int wanted = Math.max(config.maxBins() * config.maxBins(), MIN_SAMPLE_ROWS);
    fraction = Math.min(1, (double) wanted / inputSummary.totalRows());
  }

  /** All ranks must call this, and all get the same thresholds. */
  static Binner find(
      Communicator comm, TreeConfig config, InputSummary inputSummary, List<BlockPartition> parts) {
    var quantiles = new Quantiles(comm, config, inputSummary, parts);
    double[][] thresholds = new double[config.width()][];
    Arrays.fill(thresholds, new double[0]);
    double perFeature = quantiles.fraction * inputSummary.totalRows() * inputSummary.density();
    int batchFeatures =
        (int) Math.min(config.width(), comm.size() * Math.max(1, BATCH_VALUES / perFeature));
    for (int from = 0; from < config.width(); from += batchFeatures) {
      quantiles.fill(thresholds, from, Math.min(config.width(), from + batchFeatures));
    }
    return new Binner(config.arities(), thresholds);
  }

  /**
   * Returns at most {@code most} thresholds that cut a feature's sample into parts of about equal
   * weight.
   *
   * <p>Weights are added in MLlib's order. MLlib detects the weight of zeros with an absolute
   * tolerance, so with large weights the rounding of these sums decides whether there is a
   * threshold beside 0.
   *
   * @param values the sample's nonzero values
   * @param partitions the partition of each value, in ascending order
   * @param weight the expected weight of the whole sample. The part that the values do not account
   *     for is that of the zeros.
   */
  static double[] findThresholds(
      double[] values, double[] weights, int[] partitions, double weight, int most) {
    double[] distinct = distinct(values);
    double[] shares = weightsOf(distinct, values, weights, partitions);
    double tolerance = Math.ulp(1.0) * values.length * 100;
    double missing = weight - DoubleStream.of(shares).reduce(0, Double::sum);
    boolean exact = weight < 0x1p52 && DoubleStream.of(shares).allMatch(s -> s == Math.rint(s));
    if (!exact && Math.abs(missing - tolerance) <= 2 * Math.ulp(weight) * shares.length) {
      missing = weight - ScalaMaps.sumOfValues(distinct, shares);
    }
    if (missing > tolerance) {
      int zero = -Arrays.binarySearch(distinct, 0) - 1;
      distinct = ArrayUtils.insert(zero, distinct, 0.0);
      shares = ArrayUtils.insert(zero, shares, missing);
    }

    int count = distinct.length;
    DoubleStream.Builder cuts = DoubleStream.builder();
    double stride = weight / (most + 1);
    double target = stride;
    double below = shares[0];
    for (int i = 1; i < count; i++) {
      double through = below + shares[i];
      if (count - 1 <= most || Math.abs(below - target) < Math.abs(through - target)) {
        cuts.add((distinct[i - 1] + distinct[i]) / 2);
        target += stride;
      }
      below = through;
    }
    return cuts.build().toArray();
  }

  private static double[] distinct(double[] values) {
    double[] sorted = values.clone();
    Arrays.sort(sorted);
    int count = 1;
    for (int i = 1; i < sorted.length; i++) {
      if (sorted[i] != sorted[count - 1]) {
        sorted[count++] = sorted[i];
      }
    }
    return Arrays.copyOf(sorted, count);
  }

  /** Sums each distinct value's weights in each partition, and then over the partitions. */
  private static double[] weightsOf(
      double[] distinct, double[] values, double[] weights, int[] partitions) {
    double[] sums = new double[distinct.length];
    double[] partial = new double[distinct.length];
    int[] lastPartition = new int[distinct.length];
    for (int i = 0; i < values.length; i++) {
      int at = Arrays.binarySearch(distinct, values[i]);
      if (lastPartition[at] != partitions[i]) {
        lastPartition[at] = partitions[i];
        sums[at] += partial[at];
        partial[at] = 0;
      }
      partial[at] += weights[i];
    }
    Arrays.setAll(sums, at -> sums[at] + partial[at]);
    return sums;
  }

  private void fill(double[][] thresholds, int from, int to) {
    double[][] sampled = sample(from, to);
    long[] sent = Stream.of(sampled).mapToLong(values -> values.length).toArray();
    long[] received = VariableLengthCollectives.exchangeCounts(comm, sent);
    double[] mine = new double[VariableLengthCollectives.total(received)];
    comm.allToAll(
        Data.of(Stream.of(sampled).flatMapToDouble(Arrays::stream).toArray()),
        sent,
        Data.of(mine),
        received);

    double[] found = findThresholdsOfEach(mine);
    long[] counts = VariableLengthCollectives.allGatherCounts(comm, found.length);
    double[] all = new double[VariableLengthCollectives.total(counts)];
    comm.allGather(Data.of(found), Data.of(all), counts);
    for (int at = 0; at < all.length; at += 2 + (int) all[at + 1]) {
      thresholds[(int) all[at]] = Arrays.copyOfRange(all, at + 2, at + 2 + (int) all[at + 1]);
    }
  }

  /** Samples the features in a range, and returns the values to send to each rank. */
  private double[][] sample(int from, int to) {
    List<DoubleStream.Builder> out =
        Stream.generate(DoubleStream::builder).limit(comm.size()).toList();
    var seeds = new Random(new XORShiftRandom(config.seed()).nextInt());
    long[] seedOf =
        LongStream.generate(seeds::nextLong).limit(inputSummary.rows().length).toArray();
    for (BlockPartition part : parts) {
      var sampler = new BernoulliSampler<>(fraction, ClassTag$.MODULE$.apply(Object.class));
      sampler.setSeed(seedOf[part.index()]);
      for (RowBlock block : part.blocks()) {
        for (int row = 0; row < block.rows(); row++) {
          if (sampler.sample() > 0) {
            take(part.index(), block, row, from, to, out);
          }
        }
      }
    }
    return out.stream().map(values -> values.build().toArray()).toArray(double[][]::new);
  }

  private void take(
      int partition, RowBlock block, int row, int from, int to, List<DoubleStream.Builder> out) {
    for (int at = block.start(row); at < block.start(row + 1); at++) {
      int feature = block.column(row, at);
      double value = block.values()[at];
      if (feature >= from && feature < to && value != 0 && config.arities()[feature] == 0) {
        out.get(feature % comm.size())
            .add(feature)
            .add(value)
            .add(block.weight(row))
            .add(partition);
      }
    }
  }

  /** Returns, for each feature: its index, its number of thresholds, and the thresholds. */
  private double[] findThresholdsOfEach(double[] sample) {
    long[] byFeature = new long[sample.length / FIELDS];
    Arrays.setAll(byFeature, i -> (long) sample[i * FIELDS + FEATURE] << 32 | (long) i * FIELDS);
    Arrays.sort(byFeature);
    DoubleStream.Builder found = DoubleStream.builder();
    for (int first = 0, end = 0; first < byFeature.length; first = end) {
      long feature = byFeature[first] >> 32;
      while (end < byFeature.length && byFeature[end] >> 32 == feature) {
        end++;
      }
      long[] own =
          Arrays.stream(byFeature, first, end)
              .map(at -> (long) sample[(int) at + PARTITION] << 32 | (int) at)
              .sorted()
              .toArray();
      double[] cuts =
          findThresholds(
              LongStream.of(own).mapToDouble(at -> sample[(int) at + VALUE]).toArray(),
              LongStream.of(own).mapToDouble(at -> sample[(int) at + WEIGHT]).toArray(),
              LongStream.of(own).mapToInt(at -> (int) (at >> 32)).toArray(),
              fraction * inputSummary.weight(),
              config.maxBins() - 1);
      found.add((double) feature).add(cuts.length);
      DoubleStream.of(cuts).forEach(found);
    }
    return found.build().toArray();
  }
}
