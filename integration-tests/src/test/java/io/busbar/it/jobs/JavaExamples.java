package io.busbar.it.jobs;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.Aggregates;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;

/** The examples of docs/collectives.md, which must have the lines between the marks. */
public final class JavaExamples {
  public static final Job MEANS = Job.of(JavaExamples::means);
  public static final Job ON_BUFFERS = Job.of(JavaExamples::onBuffers);
  public static final Job AGGREGATE = Job.of(JavaExamples::aggregate);
  public static final Job IN_SCALA = Job.of(JavaExamples::inScala);

  private JavaExamples() {}

  static Object means(Driver driver) {
    JavaRDD<double[]> rows =
        driver.context.parallelize(
            List.of(new double[] {1, 2}, new double[] {2, 4}, new double[] {6, 0}), 2);
    // example
    JavaRDD<Double> means =
        BarrierCollectives.mapPartitions(
            rows,
            (comm, partition) -> {
              double[] sums = new double[2];
              double[] count = new double[1];
              partition.forEachRemaining(
                  row -> {
                    Arrays.setAll(sums, i -> sums[i] + row[i]);
                    count[0]++;
                  });
              comm.allReduce(Data.concat(Data.of(sums), Data.of(count)), ReduceOp.SUM);
              return Arrays.stream(sums).map(sum -> sum / count[0]).iterator();
            });
    // end
    return means.collect();
  }

  static Object onBuffers(Driver driver) {
    return BarrierCollectives.mapPartitions(
            driver.context.parallelize(List.of(), 2),
            (comm, rows) -> {
              float[] gradient = {comm.rank(), 4};
              List<String> done = new ArrayList<>();
              Runnable otherWork = () -> done.add("meanwhile");
              // example
              MemoryKind kind = comm.hasGpu() ? MemoryKind.DEVICE : MemoryKind.HOST;
              try (Buffer buffer = comm.allocate(kind, 4L * gradient.length)) {
                buffer.write(0, gradient);
                var mean =
                    comm.async().allReduce(Data.of(buffer, DataType.FLOAT), ReduceOp.AVERAGE);
                otherWork.run();
                mean.join();
                buffer.read(0, gradient);
              }
              // end
              return List.of(Arrays.toString(gradient) + done).iterator();
            })
        .collect();
  }

  static Object aggregate(Driver driver) {
    JavaRDD<String> lines = driver.context.parallelize(List.of("a", "bc", "def"), 5);
    // example
    long chars = Aggregates.treeAggregate(lines, 0L, (n, line) -> n + line.length(), Long::sum);
    // end
    return chars;
  }

  /** Scala is compiled after Java here. */
  static Object inScala(Driver driver) throws ReflectiveOperationException {
    return Class.forName("io.busbar.it.jobs.ScalaExamples").getMethod("numbered").invoke(null);
  }
}
