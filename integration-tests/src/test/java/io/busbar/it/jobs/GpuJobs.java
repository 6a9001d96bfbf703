package io.busbar.it.jobs;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.ml.classification.LogisticRegression;
import io.busbar.ml.internal.device.DevicePartitionCache;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.MlData;
import io.busbar.transport.internal.TrafficCounters;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.JsonProtocol;

/** Jobs on GPUs that need no cuDF. */
public final class GpuJobs {
  public static final Job KERNELS = Job.of(GpuJobs::kernels);
  public static final Job LIBRARIES = Job.of(GpuJobs::libraries);
  public static final Job TUNE = Job.of(GpuJobs::tune);
  public static final Job READINGS = Job.of(GpuJobs::readings);
  public static final Job MIXED = Job.of(GpuJobs::mixed);

  private interface GpuMetric extends ToLongFunction<Gpu>, Serializable {}

  private GpuJobs() {}

  static long kernels(Driver driver) {
    return sum(driver, gpu -> gpu.kernelTimer().count());
  }

  static String libraries(Driver driver) {
    return "dense "
        + (sum(driver, gpu -> gpu.driver().algebra().denseProducts()) > 0)
        + ", sparse "
        + (sum(driver, gpu -> gpu.driver().algebra().sparseProducts()) > 0);
  }

  /** Tries three settings on each of two folds of two partitions, and then fits the best. */
  static String tune(Driver driver) throws InterruptedException {
    Dataset<Row> data = MlData.dense(driver.spark, 1500, 12, 2).cache();
    GpuMetric uploads = gpu -> DevicePartitionCache.ofExecutor().uploads();
    long before = sum(driver, uploads);
    crossValidate(data);
    long uploaded = sum(driver, uploads) - before;
    data.unpersist(true);
    long left = 1;
    for (int i = 0; i < 100 && left > 0; i++) {
      Thread.sleep(100);
      left = sum(driver, gpu -> gpu.devicePool().usedBytes());
    }
    return uploaded + " uploads, " + left + " bytes left";
  }

  /** Returns how often the input is read: in tuning, and by two fits on a user's function of it. */
  static List<Integer> readings(Driver driver) throws TimeoutException {
    Set<Integer> read = ConcurrentHashMap.newKeySet();
    driver
        .context
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onStageSubmitted(SparkListenerStageSubmitted stage) {
                // The type of its list of RDDs differs between releases of Scala.
                Pattern.compile("\"RDD ID\":(\\d+),\"Name\":\"[^\"]*Busbar's blocks")
                    .matcher(JsonProtocol.sparkEventToJsonString(stage))
                    .results()
                    .forEach(match -> read.add(Integer.valueOf(match.group(1))));
              }
            });
    Dataset<Row> data = MlData.dense(driver.spark, 1500, 12, 2).cache();
    crossValidate(data);
    driver.drainEvents();
    int inTuning = read.size();
    var flip = functions.udf((UDF1<Double, Double>) label -> 1 - label, DataTypes.DoubleType);
    Dataset<Row> flipped = data.withColumn("label", flip.apply(data.col("label")));
    new LogisticRegression().setMaxIter(1).fit(flipped);
    new LogisticRegression().setMaxIter(1).fit(flipped);
    driver.drainEvents();
    return List.of(inTuning, read.size() - inTuning);
  }

  private static void crossValidate(Dataset<Row> data) {
    LogisticRegression classifier = new LogisticRegression().setMaxIter(3);
    new CrossValidator()
        .setEstimator(classifier)
        .setEvaluator(new BinaryClassificationEvaluator())
        .setEstimatorParamMaps(
            new ParamGridBuilder().addGrid(classifier.regParam(), new double[] {1, 2, 3}).build())
        .setNumFolds(2)
        .setParallelism(2)
        .fit(data);
  }

  /** Rank 0 passes an array, or the kind of memory that the argument names; rank 1 the GPU's. */
  static String mixed(Driver driver) {
    String kind = driver.argument;
    long before = leasedBytes(driver);
    List<Float> sums =
        BarrierCollectives.<Integer, Float>mapPartitions(
                driver.context.parallelize(List.of(), 2),
                (comm, rows) -> {
                  float[] values = new float[10 << 20];
                  Arrays.fill(values, comm.rank() + 1);
                  if (comm.rank() == 0 && kind.equals("array")) {
                    comm.allReduce(Data.of(values), ReduceOp.SUM);
                  } else {
                    Buffer buffer =
                        comm.allocate(
                            comm.rank() == 0 ? MemoryKind.valueOf(kind) : MemoryKind.DEVICE,
                            4L * values.length);
                    buffer.write(0, values);
                    comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
                    buffer.read(0, values);
                  }
                  return IntStream.range(0, values.length)
                      .mapToObj(i -> values[i])
                      .distinct()
                      .iterator();
                })
            .collect();
    return sums + " leased " + (leasedBytes(driver) - before == 40 << 20);
  }

  private static long leasedBytes(Driver driver) {
    return ExecutorQuery.traffic(driver.context, driver.executors(), "collectives")
        .getOrDefault(TrafficCounters.SHARED_GPU, 0L);
  }

  private static long sum(Driver driver, GpuMetric metric) {
    return ExecutorQuery.ask(
            driver.context,
            driver.executors(),
            () -> BusbarExecutorPlugin.runtime().gpus().sum(metric))
        .values()
        .stream()
        .mapToLong(value -> value)
        .sum();
  }
}
