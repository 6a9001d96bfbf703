package io.busbar.bench.jobs;

import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.Tpch;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.SparkSession;

/** One variant of the SQL benchmark: runs the queries whose names come on its standard input. */
public final class SqlBenchJob {
  /**
   * A pause in which Spark's cleaner and the JIT compilers finish, so that they do not slow the
   * next variant's run.
   */
  private static final long SETTLE_MS = 300;

  private SqlBenchJob() {}

  /** Takes the tables' folder and their scale, and for TPC-DS the jar of its queries. */
  public static void main(String[] args)
      throws IOException, InterruptedException, TimeoutException {
    try (SparkSession spark =
        SparkSession.builder().appName("Busbar SQL benchmark").getOrCreate()) {
      var storedBytes = new AtomicLong();
      var rowBytes = new AtomicLong();
      spark
          .sparkContext()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onStageCompleted(SparkListenerStageCompleted stage) {
                  storedBytes.addAndGet(
                      stage.stageInfo().taskMetrics().shuffleWriteMetrics().bytesWritten());
                  rowBytes.addAndGet(rowBytesOf(stage.stageInfo()));
                }
              });
      var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String request = requests.readLine(); request != null; request = requests.readLine()) {
        long start = System.nanoTime();
        int answer = 0;
        if (request.equals("ready")) {
          if (args.length > 2) {
            Tpcds.load(spark, Double.parseDouble(args[1]), Path.of(args[0]));
          } else {
            Tpch.load(spark, Double.parseDouble(args[1]), Path.of(args[0]));
          }
          ExecutorQuery.ask(JavaSparkContext.fromSparkContext(spark.sparkContext()), 2, () -> true);
        } else if (args.length > 2) {
          answer = Tpcds.run(spark, Path.of(args[2]), request).hashCode();
        } else {
          answer = Tpch.run(spark, Integer.parseInt(request)).hashCode();
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        System.gc(); // Spark cleans a shuffle up once the driver has collected its dependency.
        Thread.sleep(SETTLE_MS);
        spark.sparkContext().listenerBus().waitUntilEmpty();
        System.out.println(
            "result\t%s\t%s\t%s\t%s"
                .formatted(seconds, answer, storedBytes.getAndSet(0), rowBytes.getAndSet(0)));
      }
    }
  }

  /** Returns the size of the rows that a stage shuffled, before any compression. */
  private static long rowBytesOf(StageInfo stage) {
    long bytes = 0;
    for (var metrics = stage.accumulables().valuesIterator(); metrics.hasNext(); ) {
      AccumulableInfo metric = metrics.next();
      bytes += metric.name().contains("data size") ? (Long) metric.value().get() : 0;
    }
    return bytes;
  }
}
