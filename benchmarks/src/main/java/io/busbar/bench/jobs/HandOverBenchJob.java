package io.busbar.bench.jobs;

import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/**
 * Writes a shuffle of random bytes on two executors, and sends SIGTERM to the one that has more. It
 * fails unless all rows can then be read without a map task running again.
 */
public final class HandOverBenchJob {
  private static final int ROW_BYTES = 1024;
  private static final int MIB_PER_TASK = 32;
  private static final int PARTITIONS = 200;

  private HandOverBenchJob() {}

  /** Takes the number of rounds, and the MiB for each executor. */
  public static void main(String[] args) throws Exception {
    int tasks = 2 * Math.max(1, Integer.parseInt(args[1]) / MIB_PER_TASK);
    long rows = (long) tasks * (MIB_PER_TASK << 20) / ROW_BYTES;
    var mib = new Samples();
    var seconds = new Samples();
    try (var context = new JavaSparkContext(new SparkConf().setAppName("Busbar hand-over"))) {
      var written = new WrittenBytes();
      context.sc().addSparkListener(written);
      for (int round = 0; round < Integer.parseInt(args[0]); round++) {
        Map<String, Long> pids = ExecutorQuery.ask(context, 2, () -> ProcessHandle.current().pid());
        JavaPairRDD<Long, byte[]> shuffled = shuffle(context, rows, tasks);
        shuffled.take(1);
        Map.Entry<String, Long> fullest =
            Collections.max(written.take(context).entrySet(), Map.Entry.comparingByValue());
        mib.add(fullest.getValue() / (double) (1 << 20));
        seconds.add(timeExit(requireNonNull(pids.get(fullest.getKey()))));
        if (shuffled.count() != rows || !written.take(context).isEmpty()) {
          throw new IllegalStateException("The executor did not hand over all of its output.");
        }
        shuffled.rdd().cleanShuffleDependencies(true);
      }
    }
    var table = new ResultTable("", List.of("output, MiB", "from SIGTERM to the exit, s"));
    table.add(List.of(mib.toCell(), seconds.toCell()));
    JobResults.send(table);
  }

  private static JavaPairRDD<Long, byte[]> shuffle(JavaSparkContext context, long rows, int tasks) {
    return context
        .sc()
        .range(0, rows, 1, tasks)
        .toJavaRDD()
        .mapToPair(
            id -> {
              byte[] value = new byte[ROW_BYTES];
              new SplittableRandom((Long) id).nextBytes(value);
              return new Tuple2<>((Long) id, value);
            })
        .partitionBy(new HashPartitioner(PARTITIONS));
  }

  private static double timeExit(long pid) throws Exception {
    ProcessHandle process = ProcessHandle.of(pid).orElseThrow();
    long start = System.nanoTime();
    process.destroy();
    process.onExit().get(10, TimeUnit.MINUTES);
    return (System.nanoTime() - start) / 1e9;
  }

  /** Sums the map output of each executor. */
  private static final class WrittenBytes extends SparkListener {
    private final Map<String, Long> byExecutor = new ConcurrentHashMap<>();

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
      if (end.taskInfo().successful() && end.taskType().equals("ShuffleMapTask")) {
        byExecutor.merge(
            end.taskInfo().executorId(),
            end.taskMetrics().shuffleWriteMetrics().bytesWritten(),
            Long::sum);
      }
    }

    /** Returns the sums since the last call. */
    Map<String, Long> take(JavaSparkContext context) throws TimeoutException {
      context.sc().listenerBus().waitUntilEmpty();
      Map<String, Long> sums = Map.copyOf(byExecutor);
      byExecutor.clear();
      return sums;
    }
  }
}
