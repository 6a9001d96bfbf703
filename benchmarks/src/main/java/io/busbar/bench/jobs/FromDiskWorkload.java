package io.busbar.bench.jobs;

import io.busbar.tools.jobs.ExecutorQuery;
import java.util.List;
import java.util.SortedMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.functions;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * Measures the CPU cost of fetching from a peer's disk. One executor writes a shuffle once, and the
 * other reads all of it in each run. {@link #SETTINGS} makes tasks wait for their preferred
 * executors.
 */
public final class FromDiskWorkload {
  public static final String NAME = "from-disk";
  public static final String SETTINGS =
      "spark.locality.wait=1h spark.shuffle.reduceLocality.enabled=false";

  private static final int MAPS = 16;
  private static final long ROWS_PER_MAP = 1_000_000;
  private static final int REDUCERS = 200;

  /** The CPU seconds of all executors for each GiB of rows, and the bytes of those rows. */
  record Cost(double secondsPerGib, long bytes) {}

  private final JavaSparkContext context;
  private final int executors;
  private final JavaRDD<Long> blockBytes;

  FromDiskWorkload(SparkSession spark, int executors) {
    this.executors = executors;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    SortedMap<String, String> locations =
        ExecutorQuery.ask(
            context,
            executors,
            () -> {
              var self = SparkEnv.get().blockManager().blockManagerId();
              return "executor_" + self.host() + "_" + self.executorId();
            });
    JavaRDD<Long> ids =
        preferring(locations.values().stream().toList().get(0), MAPS)
            .flatMap(
                map -> LongStream.range(map * ROWS_PER_MAP, (map + 1) * ROWS_PER_MAP).iterator());
    JavaRDD<InternalRow> shuffled =
        ShuffleWorkloads.rowsOf(spark.createDataset(ids.rdd(), Encoders.LONG()).toDF("id"))
            .repartition(REDUCERS, functions.col("key"))
            .queryExecution()
            .toRdd()
            .toJavaRDD();
    blockBytes =
        preferring(locations.values().stream().toList().get(1), REDUCERS)
            .zipPartitions(
                shuffled,
                (location, rows) -> {
                  long bytes = 0;
                  while (rows.hasNext()) {
                    bytes += ((UnsafeRow) rows.next()).getSizeInBytes();
                  }
                  return List.of(bytes).iterator();
                });
    blockBytes.first();
  }

  Cost run() {
    long before = cpuNanos();
    long bytes = blockBytes.reduce(Long::sum);
    return new Cost((cpuNanos() - before) / 1e9 / bytes * (1 << 30), bytes);
  }

  private long cpuNanos() {
    return ExecutorQuery.ask(
            context,
            executors,
            () -> ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos())
        .values()
        .stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  /** Returns an RDD of its own partition numbers, whose partitions all prefer one location. */
  private JavaRDD<Integer> preferring(String location, int partitions) {
    var preferred = CollectionConverters.asScala(List.of(location)).toSeq();
    var numbers = IntStream.range(0, partitions).mapToObj(i -> new Tuple2<>(i, preferred)).toList();
    return context
        .sc()
        .makeRDD(
            CollectionConverters.asScala(numbers).toSeq(), ClassTag.<Integer>apply(Integer.class))
        .toJavaRDD();
  }
}
