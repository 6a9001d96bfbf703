package io.busbar.tools.jobs;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** One partition's labelled examples. Each feature is a byte, read as a number from 0 to 1. */
record LabeledExamples(int features, byte[] values, byte[] labels) implements Serializable {
  private static final Path FASHION_MNIST = Path.of("/usr/share/datasets/fashion-mnist");
  private static final Path IMAGES = FASHION_MNIST.resolve("train-images-idx3-ubyte.gz");
  private static final int IMAGE_COUNT = 60_000;
  private static final int PIXELS = 28 * 28;

  static boolean hasFashionMnist() {
    return Files.exists(IMAGES);
  }

  /** Fashion-MNIST's training images, labelled by whether they are of the last five classes. */
  static JavaRDD<LabeledExamples> fashionMnist(JavaSparkContext spark, int partitions) {
    return fashionMnist(spark, IMAGE_COUNT, partitions)
        .map(
            part -> {
              for (int i = 0; i < part.labels.length; i++) {
                part.labels[i] = (byte) (part.labels[i] >= 5 ? 1 : 0);
              }
              return part;
            });
  }

  /** The first of Fashion-MNIST's training images, labelled by their class. */
  static JavaRDD<LabeledExamples> fashionMnist(JavaSparkContext spark, int images, int partitions) {
    return spark
        .parallelize(IntStream.range(0, partitions).boxed().toList(), partitions)
        .map(
            part -> {
              int count = images / partitions;
              byte[] labels =
                  read(
                      FASHION_MNIST.resolve("train-labels-idx1-ubyte.gz"),
                      8L + (long) part * count,
                      count);

              return new LabeledExamples(
                  PIXELS, read(IMAGES, 16L + (long) part * count * PIXELS, count * PIXELS), labels);
            });
  }

  /** TPC-H's line items, labelled by whether their price is above 36,000. */
  static JavaRDD<LabeledExamples> lineItems(SparkSession spark, int partitions) {
    return spark
        .sql(
            "SELECT int(l_extendedprice > 36000), int(l_quantity * 5), int(l_discount * 2500),"
                + " int(l_tax * 3000), int(l_partkey % 1000 / 4), l_linenumber * 36, 255 FROM"
                + " lineitem WHERE l_orderkey % 8 = 1")
        .repartition(partitions)
        .javaRDD()
        .glom()
        .map(
            rows -> {
              int features = rows.get(0).size() - 1;
              var examples =
                  new LabeledExamples(
                      features, new byte[rows.size() * features], new byte[rows.size()]);
              for (int i = 0; i < rows.size(); i++) {
                examples.labels[i] = (byte) rows.get(i).getInt(0);
                for (int f = 0; f < features; f++) {
                  examples.values[i * features + f] = (byte) rows.get(i).getInt(f + 1);
                }
              }
              return examples;
            });
  }

  double feature(int example, int index) {
    return (values[example * features + index] & 0xff) / 255.0;
  }

  private static byte[] read(Path file, long offset, int length) throws IOException {
    try (var in = new DataInputStream(new GZIPInputStream(Files.newInputStream(file), 1 << 16))) {
      in.skipNBytes(offset);
      byte[] bytes = new byte[length];
      in.readFully(bytes);
      return bytes;
    }
  }
}
