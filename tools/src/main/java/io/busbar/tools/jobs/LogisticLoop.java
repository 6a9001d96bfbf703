package io.busbar.tools.jobs;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.MemoryKind;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * The demo's training loop: logistic regression by mini-batch gradient descent. It sums the
 * gradients either by {@code treeAggregate} or by {@code allReduce}.
 */
final class LogisticLoop {
  private static final int BATCH_SIZE = 256;
  private static final double LEARNING_RATE = 0.1;

  private LogisticLoop() {}

  /** Trains as MLlib does, with a broadcast, a job and an aggregation for each step. */
  static double[] byTreeAggregate(
      JavaSparkContext spark, JavaRDD<LabeledExamples> data, int features, int steps) {
    double[] weights = new double[features];
    for (int step = 0; step < steps; step++) {
      int batch = step;
      Broadcast<double[]> shared = spark.broadcast(weights.clone());
      double[] gradient =
          data.treeAggregate(
              new double[features],
              (sum, examples) -> add(sum, gradient(examples, shared.value(), batch)),
              LogisticLoop::add);
      descend(weights, gradient, data.getNumPartitions());
      shared.unpersist();
    }
    return weights;
  }

  /**
   * Trains in one barrier stage, with an allreduce for each step. That runs on the GPU if there is
   * one.
   */
  static double[] byAllReduce(JavaRDD<LabeledExamples> data, int features, int steps) {
    return BarrierCollectives.<LabeledExamples, double[]>mapPartitions(
            data,
            (comm, partition) -> {
              LabeledExamples examples = partition.next();
              double[] weights = new double[features];
              MemoryKind kind = comm.hasGpu() ? MemoryKind.DEVICE : MemoryKind.HOST;
              try (io.busbar.memory.Buffer sum =
                  comm.allocate(kind, (long) features * Double.BYTES)) {
                for (int step = 0; step < steps; step++) {
                  double[] gradient = gradient(examples, weights, step);
                  sum.write(0, gradient);
                  comm.allReduce(sum, io.busbar.memory.DataType.DOUBLE, ReduceOp.SUM);
                  sum.read(0, gradient);
                  descend(weights, gradient, comm.size());
                }
              }
              return List.of(weights).iterator();
            })
        .collect()
        .get(0);
  }

  static double accuracy(JavaRDD<LabeledExamples> data, double[] weights) {
    return data.mapToDouble(
            examples ->
                IntStream.range(0, examples.labels().length)
                    .map(
                        i ->
                            (margin(examples, i, weights) > 0 ? 1 : 0) == examples.labels()[i]
                                ? 1
                                : 0)
                    .average()
                    .orElse(0))
        .mean();
  }

  private static double[] gradient(LabeledExamples examples, double[] weights, int step) {
    double[] gradient = new double[weights.length];
    for (int i = 0; i < BATCH_SIZE; i++) {
      int example = (step * BATCH_SIZE + i) % examples.labels().length;
      double error =
          1 / (1 + StrictMath.exp(-margin(examples, example, weights)))
              - examples.labels()[example];
      for (int f = 0; f < gradient.length; f++) {
        gradient[f] += error * examples.feature(example, f);
      }
    }
    return gradient;
  }

  private static double margin(LabeledExamples examples, int example, double[] weights) {
    double margin = 0;
    for (int f = 0; f < weights.length; f++) {
      margin += weights[f] * examples.feature(example, f);
    }
    return margin;
  }

  private static void descend(double[] weights, double[] gradient, int partitions) {
    Arrays.setAll(
        weights, f -> weights[f] - LEARNING_RATE * gradient[f] / (BATCH_SIZE * partitions));
  }

  private static double[] add(double[] sum, double[] other) {
    Arrays.setAll(sum, f -> sum[f] + other[f]);
    return sum;
  }
}
