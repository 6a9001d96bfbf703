package io.busbar.bench.jobs;

import io.busbar.tools.jobs.ExecutorQuery;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.SparkSession;

/**
 * Runs the queries that standard input asks for, on two executors. It answers each with a line of
 * these fields, separated by tabs: "result", the seconds, a hash of the rows, and the shuffled
 * bytes as stored and as rows.
 */
public final class QueryServer {
  /** Stands in place of the hash of a query that was given up. */
  public static final String UNFINISHED = "unfinished";

  /** Thrown by a query that was given up. */
  static final class UnfinishedException extends IOException {
    private static final long serialVersionUID = 1;

    UnfinishedException(Throwable cause) {
      super(cause);
    }
  }

  /**
   * A pause in which Spark's cleaner and the JIT compilers finish, so that they do not slow the
   * next variant's run.
   */
  static final long SETTLE_MS = 300;

  /** The timed part of a request. It returns the hash. */
  interface Query {
    long run() throws IOException;
  }

  /** The part of a request that is not timed. */
  interface Preparation {
    Query prepare(String request) throws IOException;
  }

  private final SparkSession spark;
  private final AtomicLong storedBytes = new AtomicLong();
  private final AtomicLong rowBytes = new AtomicLong();

  QueryServer(SparkSession spark) {
    this.spark = spark;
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
  }

  /**
   * Serves until the input ends. The request "ready" loads the tables, and awaits the executors.
   */
  void serve(Runnable loadTables, Preparation preparation)
      throws IOException, InterruptedException, TimeoutException {
    Query getReady =
        () -> {
          loadTables.run();
          ExecutorQuery.ask(JavaSparkContext.fromSparkContext(spark.sparkContext()), 2, () -> true);
          return 0;
        };
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String request = requests.readLine(); request != null; request = requests.readLine()) {
      time(request.equals("ready") ? getReady : preparation.prepare(request));
    }
  }

  private void time(Query query) throws IOException, InterruptedException, TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
    storedBytes.set(0);
    rowBytes.set(0);
    long start = System.nanoTime();
    String hash = hashOf(query);
    double seconds = (System.nanoTime() - start) / 1e9;
    System.gc(); // Spark cleans a shuffle up once the driver has collected its dependency.
    Thread.sleep(SETTLE_MS);
    spark.sparkContext().listenerBus().waitUntilEmpty();
    System.out.println("result\t%s\t%s\t%s\t%s".formatted(seconds, hash, storedBytes, rowBytes));
  }

  private static String hashOf(Query query) throws IOException {
    try {
      return String.valueOf(query.run());
    } catch (UnfinishedException e) {
      System.err.println("A query did not finish: " + e.getMessage());
      return UNFINISHED;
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
