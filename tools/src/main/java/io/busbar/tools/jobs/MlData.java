package io.busbar.tools.jobs;

import java.io.Serializable;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Data sets for the estimators. All but the ratings have the columns features, class, label (0 or
 * 1) and weight.
 */
public final class MlData {
  public static final int PIXELS = 28 * 28;
  private static final int CLASSES = 10;
  private static final StructType SCHEMA =
      new StructType()
          .add("features", SQLDataTypes.VectorType())
          .add("class", DataTypes.DoubleType)
          .add("label", DataTypes.DoubleType)
          .add("weight", DataTypes.DoubleType);

  /**
   * Makes one row's features. The random generator is seeded by the row's number, so the data does
   * not depend on the partitioning.
   */
  private interface FeatureGenerator extends Serializable {
    Vector features(SplittableRandom random, int classIndex);
  }

  private MlData() {}

  /** The first of Fashion-MNIST's 60,000 training images. */
  public static Dataset<Row> fashionMnist(SparkSession spark, int rows, int partitions) {
    if (!LabeledExamples.hasFashionMnist()) {
      throw new IllegalStateException(
          "Fashion-MNIST is missing. Install Debian's dataset-fashion-mnist.");
    }
    JavaRDD<Row> images =
        LabeledExamples.fashionMnist(
                JavaSparkContext.fromSparkContext(spark.sparkContext()), rows, partitions)
            .flatMap(
                part ->
                    IntStream.range(0, part.labels().length)
                        .mapToObj(
                            i -> {
                              double[] pixels = new double[PIXELS];
                              Arrays.setAll(pixels, j -> part.feature(i, j));
                              return row(Vectors.dense(pixels), part.labels()[i], i);
                            })
                        .iterator());
    return spark.createDataFrame(images, SCHEMA);
  }

  /**
   * Sparse rows that resemble hashed words: a few features are common, most are rare, and some
   * correlate with the class.
   */
  public static Dataset<Row> sparse(
      SparkSession spark, int rows, int width, int perRow, int partitions) {
    return generated(
        spark,
        rows,
        partitions,
        (random, classIndex) -> {
          int[] indices =
              IntStream.generate(
                      () -> {
                        int word = (int) (Math.pow(random.nextDouble(), 3) * (width - CLASSES));
                        return random.nextInt(8) == 0 ? word - word % CLASSES + classIndex : word;
                      })
                  .limit(perRow)
                  .sorted()
                  .distinct()
                  .toArray();
          return Vectors.sparse(width, indices, random.doubles(indices.length, 0.5, 1.5).toArray());
        });
  }

  /** Dense rows of ten classes that overlap, with features that depend on their neighbours. */
  public static Dataset<Row> dense(SparkSession spark, int rows, int width, int partitions) {
    double[] centres =
        new SplittableRandom(1)
            .doubles((long) CLASSES * width, 0, 2.0 / Math.sqrt(width))
            .toArray();
    return generated(
        spark,
        rows,
        partitions,
        (random, classIndex) -> {
          double[] values = new double[width];
          double noise = 0;
          for (int j = 0; j < width; j++) {
            noise = 0.9 * noise + random.nextDouble() - 0.5;
            values[j] = centres[classIndex * width + j] + noise;
          }
          return Vectors.dense(values);
        });
  }

  /**
   * Ratings from 1 to 5, in the columns user, item and rating. A few users and items have most of
   * them, and users prefer the items of their own kind.
   */
  public static Dataset<Row> ratings(
      SparkSession spark, int rows, int users, int items, int partitions) {
    JavaRDD<Row> generatedRows =
        numbers(spark, rows, partitions)
            .map(
                number -> {
                  var random = new SplittableRandom((Long) number);
                  int user = (int) (Math.pow(random.nextDouble(), 2) * users);
                  int item = (int) (Math.pow(random.nextDouble(), 4) * items);
                  double score =
                      3
                          + 1.5 * Math.cos(user % CLASSES - item % CLASSES)
                          + random.nextGaussian() / 2;
                  return RowFactory.create(
                      user, item, (float) Math.max(1, Math.min(5, Math.rint(score))));
                });
    return spark.createDataFrame(
        generatedRows, StructType.fromDDL("user INT, item INT, rating FLOAT"));
  }

  private static Dataset<Row> generated(
      SparkSession spark, int rows, int partitions, FeatureGenerator generator) {
    JavaRDD<Row> generatedRows =
        numbers(spark, rows, partitions)
            .map(
                number -> {
                  var random = new SplittableRandom((Long) number);
                  int classIndex = random.nextInt(CLASSES);
                  return row(generator.features(random, classIndex), classIndex, (Long) number);
                });
    return spark.createDataFrame(generatedRows, SCHEMA);
  }

  private static JavaRDD<Object> numbers(SparkSession spark, int rows, int partitions) {
    return spark.sparkContext().range(0, rows, 1, partitions).toJavaRDD();
  }

  private static Row row(Vector features, int classIndex, long number) {
    return RowFactory.create(
        features, (double) classIndex, classIndex < CLASSES / 2 ? 0.0 : 1.0, number % 5 / 2.0);
  }
}
