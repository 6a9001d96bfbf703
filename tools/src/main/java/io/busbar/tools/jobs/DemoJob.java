package io.busbar.tools.jobs;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.internal.ShuffleSettings;
import io.busbar.sql.internal.SqlSettings;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.transport.internal.TrafficCounters;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.classification.GBTClassifier;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The demo's driver: runs each job without and with Busbar, and prints one table. */
public final class DemoJob {
  private static final int EXECUTORS = 2;
  private static final int[] QUERIES = {5, 9, 21};
  private static final int EVENTS_PER_SCALE = 1_000_000;
  private static final int TREE_ROUNDS = 20;
  private static final int TREE_ROWS_PER_SCALE = 400_000;
  private static final int STEPS = 200;

  /** One job, to be run without or with Busbar. */
  private interface Job<R> {
    R run(boolean withBusbar) throws IOException;
  }

  private final SparkSession spark = SparkSession.builder().appName("Busbar demo").getOrCreate();
  private final JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  private final TextTable table =
      new TextTable(
          List.of(
              "job",
              "without",
              "with Busbar",
              "speed-up",
              "equal",
              "stock shuffled",
              "same executor",
              "UCX",
              "Netty"));
  private boolean allEqual = true;

  private final AtomicLong shuffled = new AtomicLong();

  private DemoJob() {
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onStageCompleted(SparkListenerStageCompleted stage) {
                shuffled.addAndGet(
                    stage.stageInfo().taskMetrics().shuffleWriteMetrics().bytesWritten());
              }
            });
  }

  public static void main(String[] args) throws IOException {
    DemoJob demo = new DemoJob();
    try (SparkSession stopAtTheEnd = demo.spark) {
      demo.run(Double.parseDouble(args[0]));
    }
    if (!demo.allEqual) {
      throw new IllegalStateException("Busbar's results differ from stock Spark's.");
    }
  }

  private void run(double scale) throws IOException {
    boolean gpu =
        !ExecutorQuery.ask(
                context,
                EXECUTORS,
                () -> BusbarExecutorPlugin.runtime().gpus().first().gpu() != null)
            .containsValue(false);
    ProgressBar.report(0.1, "generating TPC-H at scale " + scale);
    Tpch.load(spark, scale, Path.of("tpch").toAbsolutePath());
    // Tables of a real size are too large to broadcast, and so must be shuffled.
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);

    for (int pass = 0; pass < 2; pass++) {
      for (int i = 0; i < QUERIES.length; i++) {
        int query = QUERIES[i];
        Job<List<String>> job = switched(withBusbar -> Tpch.run(spark, query));
        ProgressBar.report(
            0.2 + 0.2 * pass + 0.06 * i,
            (pass == 0 ? "warming up" : "timing") + " TPC-H query " + query);
        if (pass == 0) {
          job.run(false);
          job.run(true);
        } else {
          compare("TPC-H query " + query, "shuffle", job, List::equals);
        }
      }
    }

    ProgressBar.report(0.6, "dropping duplicate events");
    long events = (long) (EVENTS_PER_SCALE * scale);
    dropDuplicates(events);

    ProgressBar.report(0.7, "fitting boosted trees");
    int treeRows = (int) (TREE_ROWS_PER_SCALE * scale);
    boostTrees(treeRows);

    String source = LabeledExamples.hasFashionMnist() ? "Fashion-MNIST" : "TPC-H line items";
    ProgressBar.report(0.85, "training on " + source);
    JavaRDD<LabeledExamples> data =
        (LabeledExamples.hasFashionMnist()
                ? LabeledExamples.fashionMnist(context, EXECUTORS)
                : LabeledExamples.lineItems(spark, EXECUTORS))
            .cache();
    int features = data.map(LabeledExamples::features).collect().get(0);
    LogisticLoop.byTreeAggregate(context, data, features, STEPS / 10);
    LogisticLoop.byAllReduce(data, features, STEPS / 10);
    double[] weights =
        compare(
            "logistic model" + (gpu ? " (GPU)" : ""),
            "collectives",
            withBusbar ->
                withBusbar
                    ? LogisticLoop.byAllReduce(data, features, STEPS)
                    : LogisticLoop.byTreeAggregate(context, data, features, STEPS),
            Arrays::equals);
    double accuracy = LogisticLoop.accuracy(data, weights);

    ProgressBar.report(1, "done");
    System.out.println(table);
    System.out.printf(
        Locale.ROOT,
        "%nTPC-H at scale %s, without broadcasts. %,d events. %d trees on %,d rows. %d steps on %s,"
            + " to %.1f%% training accuracy. One timed run each, after a warm-up.%n",
        scale,
        events,
        TREE_ROUNDS,
        treeRows,
        STEPS,
        source,
        100 * accuracy);
  }

  /** Returns a SQL job that first turns Busbar's shuffle and rules off or on. */
  private <R> Job<R> switched(Job<R> job) {
    return withBusbar -> {
      spark.conf().set(ShuffleSettings.ENABLED.key(), withBusbar);
      spark.conf().set(SqlSettings.ENABLED.key(), withBusbar);
      return job.run(withBusbar);
    };
  }

  /** Compares a step of the ETL benchmark. Its times include a hash of the rows that remain. */
  private void dropDuplicates(long events) throws IOException {
    String files = Path.of("events").toAbsolutePath().toUri().toString();
    EtlData.events(spark, events).coalesce(EXECUTORS).write().parquet(files);
    spark.read().parquet(files).createOrReplaceTempView("events");
    Job<Long> job = switched(withBusbar -> RowHash.of(EtlQueries.query(spark, "drop-duplicates")));
    job.run(false);
    job.run(true);
    compare("dropDuplicates", "shuffle", job, Long::equals);
  }

  /**
   * Compares boosted trees. The two models count as equal if they predict the same class for 99
   * rows in 100.
   */
  private void boostTrees(int rows) throws IOException {
    Dataset<Row> data = MlData.dense(spark, rows, 50, 2 * EXECUTORS).cache();
    Dataset<Row> warmUpData = data.sample(0.05, 1);
    data.count();
    Function<Boolean, GBTClassifier> estimator =
        withBusbar -> {
          context.setLocalProperty(ShuffleSettings.ENABLED.key(), withBusbar ? null : "false");
          return withBusbar ? new io.busbar.ml.classification.GBTClassifier() : new GBTClassifier();
        };
    estimator.apply(false).setMaxIter(2).fit(warmUpData);
    estimator.apply(true).setMaxIter(2).fit(warmUpData);
    compare(
        "boosted trees",
        "collectives",
        withBusbar -> estimator.apply(withBusbar).setMaxIter(TREE_ROUNDS).setSeed(1).fit(data),
        (mllibModel, busbarModel) ->
            busbarModel
                    .transform(
                        mllibModel.transform(data).selectExpr("features", "prediction AS theirs"))
                    .where("prediction != theirs")
                    .count()
                <= rows / 100);
    data.unpersist(true);
  }

  private long shuffledBytes() throws IOException {
    try {
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new IOException("Spark's listeners have stalled.", e);
    }
    return shuffled.getAndSet(0);
  }

  private <R> R compare(String name, String purpose, Job<R> job, BiPredicate<R, R> isEqual)
      throws IOException {
    shuffledBytes();
    long start = System.nanoTime();
    R expected = job.run(false);
    double without = (System.nanoTime() - start) / 1e9;
    long stockBytes = shuffledBytes();
    Map<String, Long> before = ExecutorQuery.traffic(context, EXECUTORS, purpose);
    start = System.nanoTime();
    R actual = job.run(true);
    double with = (System.nanoTime() - start) / 1e9;
    Map<String, Long> bytes =
        ExecutorQuery.growth(before, ExecutorQuery.traffic(context, EXECUTORS, purpose));

    boolean equal = isEqual.test(expected, actual);
    allEqual &= equal;
    String ucx =
        bytes.entrySet().stream()
            .filter(path -> path.getKey().startsWith("ucx/"))
            .map(
                path ->
                    TextTable.bytes(path.getValue())
                        + " ("
                        + path.getKey().substring("ucx/".length())
                        + ")")
            .collect(Collectors.joining(", "));
    table.add(
        List.of(
            name,
            String.format(Locale.ROOT, "%.2f s", without),
            String.format(Locale.ROOT, "%.2f s", with),
            TextTable.ratio(without / with),
            equal ? "yes" : "NO",
            TextTable.bytes(stockBytes),
            TextTable.bytes(bytes.getOrDefault(TrafficCounters.SAME_EXECUTOR, 0L)),
            ucx.isEmpty() ? TextTable.bytes(0) : ucx,
            TextTable.bytes(
                bytes.getOrDefault(TrafficCounters.NETTY, 0L)
                    + bytes.getOrDefault(TrafficCounters.MAPPED_BESIDE_NETTY, 0L))));
    return actual;
  }
}
