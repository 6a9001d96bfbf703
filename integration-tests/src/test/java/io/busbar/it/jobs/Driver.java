package io.busbar.it.jobs;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.status.QueryNote;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.logging.log4j.Level;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.MutableURLClassLoader;
import org.apache.spark.util.Utils;
import org.apache.spark.util.Utils$;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/**
 * The application that the suites submit. Each line of its input is a {@link Job}; it answers with
 * one line of key=value pairs.
 *
 * <p>With the argument "shared", the JVM runs one application after another. The line "start", with
 * a tab before each setting, starts one, and the line "stop" stops it. So a job keeps what belongs
 * to its application here, and not in a static field.
 */
public final class Driver {
  /** Notes on queries that have these words are counted among the rules' metrics. */
  private static final List<String> NOTES =
      List.of("split over", "executors built", "spared the shuffle");

  final SparkSession spark = SparkSession.builder().getOrCreate();
  final JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  final AtomicInteger mapTasks = new AtomicInteger();
  final AtomicInteger retriedStages = new AtomicInteger();
  final AtomicLong recordsWritten = new AtomicLong();
  final AtomicLong recordsRead = new AtomicLong();
  final AtomicLong bytesWritten = new AtomicLong();
  final AtomicLong bytesRead = new AtomicLong();
  final AtomicLong mergedChunks = new AtomicLong();
  final AtomicLong spilledBytes = new AtomicLong();
  String argument = "";

  /** The data sets that jobs have made for later jobs, by name. */
  final Map<String, Dataset<Row>> inputs = new HashMap<>();

  /** The planner rules' metrics, by their names in the SQL tab, and then by accumulator. */
  private final Map<String, Map<Long, Long>> ruleMetrics =
      Stream.of(
              NOTES.get(0),
              NOTES.get(1),
              NOTES.get(2),
              "rows dropped",
              "rows passed unchecked",
              "rows not sorted",
              "partitions too large to hash",
              "rows not hashed",
              "rows dealt unsorted",
              "rows read for the sample",
              "data size",
              "shuffle bytes written")
          .collect(Collectors.toMap(name -> name, name -> new ConcurrentHashMap<>()));

  /** The counts of the driver's fallbacks, by reason, when the previous job ended. */
  private Map<String, Long> reportedFallbacks = Map.of();

  private Driver() {
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.taskInfo().successful()) {
                  var read = end.taskMetrics().shuffleReadMetrics();
                  mapTasks.addAndGet(end.taskType().equals("ShuffleMapTask") ? 1 : 0);
                  recordsWritten.addAndGet(
                      end.taskMetrics().shuffleWriteMetrics().recordsWritten());
                  bytesWritten.addAndGet(end.taskMetrics().shuffleWriteMetrics().bytesWritten());
                  recordsRead.addAndGet(read.recordsRead());
                  bytesRead.addAndGet(read.totalBytesRead());
                  spilledBytes.addAndGet(end.taskMetrics().diskBytesSpilled());
                  mergedChunks.addAndGet(
                      read.localMergedChunksFetched() + read.remoteMergedChunksFetched());
                }
              }

              @Override
              public void onStageCompleted(SparkListenerStageCompleted completed) {
                for (var all = completed.stageInfo().accumulables().valuesIterator();
                    all.hasNext(); ) {
                  AccumulableInfo metric = all.next();
                  if (ruleMetrics.containsKey(metric.name().get())) {
                    ruleMetrics
                        .get(metric.name().get())
                        .put(metric.id(), Long.valueOf(metric.value().get().toString()));
                  }
                }
              }

              @Override
              public void onOtherEvent(SparkListenerEvent event) {
                if (event instanceof QueryNote note) {
                  NOTES.stream()
                      .filter(note.text()::contains)
                      .forEach(words -> ruleMetrics.get(words).merge(note.query(), 1L, Long::sum));
                }
              }

              @Override
              public void onStageSubmitted(SparkListenerStageSubmitted submitted) {
                retriedStages.addAndGet(Math.min(1, submitted.stageInfo().attemptNumber()));
              }
            });
  }

  public static void main(String[] args) throws Exception {
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    if (List.of(args).contains("shared")) {
      for (String start = requests.readLine(); start != null; start = requests.readLine()) {
        runSharedApplication(start, requests);
      }
    } else {
      ServiceJobs.startMergingServiceIfWanted(new SparkConf());
      new Driver().serve(requests);
    }
    System.exit(0);
  }

  /** Passes the settings as system properties, as spark-submit does, and takes them back after. */
  private static void runSharedApplication(String start, BufferedReader requests) throws Exception {
    var launchProperties = (Properties) System.getProperties().clone();
    Stream.of(start.split("\t"))
        .skip(1)
        .map(setting -> setting.split("=", 2))
        .forEach(pair -> System.setProperty(pair[0], pair[1]));
    var loader = (MutableURLClassLoader) Driver.class.getClassLoader();
    for (String jar : System.getProperty("spark.jars").split(",", -1)) {
      loader.addURL(Utils.resolveURI(jar).toURL());
    }
    Driver driver = new Driver();
    reply(Map.of("value", "started"));
    driver.serve(requests);
    await("the executors have ended", () -> ProcessHandle.current().children().findAny().isEmpty());
    System.setProperties(launchProperties);
    // Spark keeps the effects of spark.log.level and spark.local.dir for the life of the JVM.
    Utils.setLogLevel(Level.INFO);
    Utils$.MODULE$.clearLocalRootDirs();
    reply(Map.of("value", "stopped"));
  }

  /** Answers jobs until the input ends or says "stop", and then stops the application. */
  private void serve(BufferedReader requests) throws IOException {
    for (String request = requests.readLine();
        request != null && !request.equals("stop");
        request = requests.readLine()) {
      Map<String, Object> result = new TreeMap<>();
      try {
        answer(Job.decode(request), result);
      } catch (Throwable failure) {
        LoggerFactory.getLogger(Driver.class).error("A job failed", failure);
        result.put("error", failure);
      }
      result.put("fallbacks", newFallbacks());
      reply(result);
    }
    spark.stop();
  }

  private static void reply(Map<String, Object> result) {
    System.out.println(
        "result\t"
            + result.entrySet().stream()
                .map(pair -> pair.toString().replaceAll("\\s", " "))
                .collect(Collectors.joining("\t")));
  }

  int executors() {
    return context.isLocal() ? 1 : 2;
  }

  /** Switches the shuffle and the planner rules, for this thread. */
  void useBusbar(boolean on) {
    Stream.of("shuffle", "sql")
        .forEach(
            part ->
                context.setLocalProperty("spark.busbar." + part + ".enabled", on ? null : "false"));
  }

  void drainEvents() throws TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
  }

  /** Returns the reasons of the fallbacks that the driver has counted since the previous job. */
  private Set<String> newFallbacks() {
    Map<String, Long> before = reportedFallbacks;
    reportedFallbacks = BusbarDriverPlugin.fallbacksOf(context.sc()).counts();
    return ExecutorQuery.growth(before, reportedFallbacks).keySet();
  }

  private void answer(Job job, Map<String, Object> result) throws Exception {
    boolean compare = job.compares();
    argument = job.argument();
    Map<String, Long> before = Map.of();
    if (compare) {
      before = ExecutorQuery.traffic(context, executors(), "shuffle");
      useBusbar(false);
      try {
        result.put("stock", job.body().run(this));
      } finally {
        useBusbar(true);
      }
      result.put(
          "stockPaths",
          ExecutorQuery.growth(before, ExecutorQuery.traffic(context, executors(), "shuffle"))
              .keySet());
    }
    drainEvents();
    Stream.of(mapTasks, retriedStages).forEach(count -> count.set(0));
    Stream.of(recordsWritten, recordsRead, bytesWritten, bytesRead, mergedChunks, spilledBytes)
        .forEach(count -> count.set(0));
    ruleMetrics.values().forEach(Map::clear);
    result.put("value", job.body().run(this));
    drainEvents();
    ruleMetrics.forEach(
        (metric, values) ->
            result.put(metric, values.values().stream().mapToLong(Long::longValue).sum()));
    result.putAll(
        Map.of(
            "mapTasks",
            mapTasks.get(),
            "retriedStages",
            retriedStages.get(),
            "recordsWritten",
            recordsWritten.get(),
            "recordsRead",
            recordsRead.get(),
            "bytesWritten",
            bytesWritten.get(),
            "bytesRead",
            bytesRead.get(),
            "mergedChunks",
            mergedChunks.get(),
            "spilledBytes",
            spilledBytes.get()));
    if (compare) {
      result.put(
          "paths",
          ExecutorQuery.growth(before, ExecutorQuery.traffic(context, executors(), "shuffle"))
              .keySet());
    }
  }

  /** Returns the number of rows and a hash of their text, whatever their order. */
  static String digest(JavaRDD<?> rows) {
    Tuple2<Long, Long> sum =
        rows.map(
                row -> new Tuple2<>(1L, new SplittableRandom(row.toString().hashCode()).nextLong()))
            .fold(new Tuple2<>(0L, 0L), (a, b) -> new Tuple2<>(a._1() + b._1(), a._2() + b._2()));
    return sum._1() + " rows, hash " + sum._2();
  }

  static String digest(JavaPairRDD<?, ?> rows) {
    return digest(rows.map(row -> row));
  }

  JavaPairRDD<Long, String> pairs(long count, int maps, long keys) {
    return spark
        .sparkContext()
        .range(0, count, 1, maps)
        .toJavaRDD()
        .mapToPair(id -> new Tuple2<>((Long) id * 7919 % keys, "value-of-row-" + id));
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    for (long start = System.nanoTime(); !condition.call(); Thread.sleep(50)) {
      if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(90)) {
        throw new TimeoutException("Timed out waiting until " + what);
      }
    }
  }
}
