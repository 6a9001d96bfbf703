package io.busbar.it.jobs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A small input with columns far from zero.
 *
 * @param rows each has its features, and then its label
 * @param sparse whether each row is a sparse vector
 * @param cuts the row at which each partition starts, and then the number of rows
 */
record MlSample(String shape, double[][] rows, double[] weights, boolean[] sparse, int[] cuts) {
  private static final StructType SCHEMA =
      new StructType()
          .add("features", SQLDataTypes.VectorType())
          .add("label", DataTypes.DoubleType)
          .add("weight", DataTypes.DoubleType);

  private enum Weights {
    EQUAL,
    SOME_ZERO,
    TINY,
    HUGE,
    UNEVEN
  }

  private enum First {
    ORDINARY,
    EMPTY,
    OUTLIER,
    LIGHT_EMPTY,
    LIGHT_OUTLIER,
    WEIGHTLESS_OUTLIER,
    HEAVY
  }

  /** Takes the number of classes, or 0 for a label that is a number. */
  static MlSample draw(SplittableRandom random, int classes) {
    boolean thin = random.nextBoolean();
    int width = thin ? 40 : random.nextInt(3, 9);
    int full = thin ? 2 : width;
    int count = random.nextInt(160, 400);
    double unit = Math.pow(10, random.nextDouble(-6, 6));
    double[] scales = random.doubles(width + 1, -1, 1).map(e -> unit * Math.pow(10, e)).toArray();
    double[] offsets = new double[width + 1];
    for (int j = 0; j <= width; j++) {
      if (j == 0 || ((j < full || j == width) && random.nextBoolean())) {
        double sign = random.nextBoolean() ? 1 : -1;
        offsets[j] = sign * scales[j] * Math.pow(10, random.nextDouble(j == 0 ? 8 : 0, 13));
      }
    }

    double[] slopes = random.doubles(width, -1, 1).toArray();
    double[][] rows = new double[count][width + 1];
    for (int i = 0; i < count; i++) {
      double score = random.nextGaussian();
      for (int j = 0; j < width; j++) {
        if (j < full || j - full == i % (width - full)) {
          double value = random.nextGaussian();
          score += slopes[j] * value;
          rows[i][j] = offsets[j] + scales[j] * value;
        }
      }
      rows[i][width] =
          classes == 0
              ? offsets[width] + scales[width] * score
              : Math.max(0, Math.min(classes - 1, Math.floor(score + classes / 2.0)));
    }

    Weights weighing = Weights.values()[random.nextInt(Weights.values().length)];
    double[] weights = new double[count];
    Arrays.setAll(
        weights,
        i ->
            switch (weighing) {
              case EQUAL -> 1;
              case SOME_ZERO -> i % 5 == 4 ? 0 : random.nextDouble(0.5, 2);
              case TINY -> 1e-100 * random.nextDouble(0.5, 2);
              case HUGE -> 1e100 * random.nextDouble(0.5, 2);
              case UNEVEN -> Math.pow(10, random.nextDouble(-3, 3));
            });

    First first = First.values()[random.nextInt(First.values().length)];
    for (int j = 0; j < width; j++) {
      rows[0][j] =
          switch (first) {
            case ORDINARY, HEAVY -> rows[0][j];
            case EMPTY, LIGHT_EMPTY -> 0;
            case OUTLIER -> rows[0][j] + (j == 1 ? 1e6 * scales[j] : 0);
            case LIGHT_OUTLIER, WEIGHTLESS_OUTLIER -> rows[0][j] + 1e9 * scales[j];
          };
    }
    weights[0] *=
        switch (first) {
          case ORDINARY, EMPTY, OUTLIER -> 1;
          case LIGHT_EMPTY, LIGHT_OUTLIER -> 1e-45;
          case WEIGHTLESS_OUTLIER -> 0;
          case HEAVY -> 1e4;
        };

    double sparseShare = random.nextInt(3) / 2.0;
    boolean[] sparse = new boolean[count];
    for (int i = 0; i < count; i++) {
      sparse[i] = random.nextDouble() < sparseShare;
    }
    // Cuts that coincide leave a partition empty.
    int[] cuts =
        IntStream.concat(
                IntStream.of(0, count),
                random.ints(random.nextInt(6), 0, 9).map(eighths -> count * eighths / 8))
            .sorted()
            .toArray();
    String shape =
        String.format(
            "%dx%d,weights=%s,first=%s,sparse=%s,partitions=%d",
            count, width, weighing, first, sparseShare, cuts.length - 1);
    return new MlSample(shape, rows, weights, sparse, cuts);
  }

  int width() {
    return rows[0].length - 1;
  }

  MlSample unweighted() {
    double[] ones = new double[rows.length];
    Arrays.fill(ones, 1);
    return new MlSample(shape, rows, ones, sparse, cuts);
  }

  /**
   * Returns other rows with these weights, as they suit MLlib best: the heaviest first, and without
   * one that is too light to count.
   */
  MlSample tidied(double[][] others) {
    List<Integer> order =
        IntStream.range(0, rows.length)
            .filter(i -> weights[i] > 1e-35 * weights[1])
            .boxed()
            .sorted(Comparator.comparingDouble(i -> -weights[i]))
            .toList();
    return new MlSample(
        shape,
        order.stream().map(i -> others[i]).toArray(double[][]::new),
        order.stream().mapToDouble(i -> weights[i]).toArray(),
        new boolean[order.size()],
        new int[] {0, order.size()});
  }

  Dataset<Row> on(Driver driver) {
    List<List<Row>> partitions = new ArrayList<>();
    for (int p = 1; p < cuts.length; p++) {
      partitions.add(IntStream.range(cuts[p - 1], cuts[p]).mapToObj(this::row).toList());
    }
    return driver.spark.createDataFrame(
        driver.context.parallelize(partitions, partitions.size()).flatMap(List::iterator), SCHEMA);
  }

  private Row row(int i) {
    Vector features = Vectors.dense(Arrays.copyOf(rows[i], width()));
    return RowFactory.create(
        sparse[i] ? features.toSparse() : features, rows[i][width()], weights[i]);
  }
}
