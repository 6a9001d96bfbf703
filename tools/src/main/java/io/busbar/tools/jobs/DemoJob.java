package io.busbar.tools.jobs;

import io.busbar.plugin.internal.ExecutorSide;
import io.busbar.plugin.internal.Settings;
import io.busbar.tools.ProgressBar;
import io.busbar.tools.Table;
import io.busbar.transport.internal.Traffic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** The demo's driver: runs each job without and with Busbar, and prints one table. */
public final class DemoJob {
  private static final int EXECUTORS = 2;
  private static final int[] QUERIES = {3, 9, 18};
  private static final int STEPS = 200;

  /** One job, to be run without or with Busbar. */
  private interface Job<R> {
    R run(boolean withBusbar) throws IOException;
  }

  private final SparkSession spark = SparkSession.builder().appName("Busbar demo").getOrCreate();
  private final JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  private final Table table =
      new Table(
          List.of(
              "job",
              "without",
              "with Busbar",
              "speed-up",
              "equal",
              "same executor",
              "UCX",
              "Netty"));
  private boolean allEqual = true;

  private DemoJob() {}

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
        !OnExecutors.ask(
                context, EXECUTORS, () -> ExecutorSide.runtime().gpus().first().gpu() != null)
            .containsValue(false);
    ProgressBar.report(0.1, "generating TPC-H at scale " + scale);
    Tpch.load(spark, scale, Path.of("tpch").toAbsolutePath());

    for (int pass = 0; pass < 2; pass++) {
      for (int i = 0; i < QUERIES.length; i++) {
        int query = QUERIES[i];
        Job<List<String>> job =
            withBusbar -> {
              spark.conf().set(Settings.SHUFFLE_ENABLED.key(), withBusbar);
              spark.conf().set(Settings.SQL_ENABLED.key(), withBusbar);
              return Tpch.run(spark, query);
            };
        ProgressBar.report(
            0.3 + 0.25 * pass + 0.08 * i,
            (pass == 0 ? "warming up" : "timing") + " TPC-H query " + query);
        if (pass == 0) {
          job.run(false);
          job.run(true);
        } else {
          compare("TPC-H query " + query, "shuffle", job, List::equals);
        }
      }
    }

    String source = Examples.hasFashionMnist() ? "Fashion-MNIST" : "TPC-H line items";
    ProgressBar.report(0.8, "training on " + source);
    JavaRDD<Examples> data =
        (Examples.hasFashionMnist()
                ? Examples.fashionMnist(context, EXECUTORS)
                : Examples.lineItems(spark, EXECUTORS))
            .cache();
    int features = data.map(Examples::features).collect().get(0);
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
        "%nTPC-H at scale %s. %d steps on %s, to %.1f%% training accuracy. One timed run each,"
            + " after a warm-up.%n",
        scale,
        STEPS,
        source,
        100 * accuracy);
  }

  private <R> R compare(String name, String purpose, Job<R> job, BiPredicate<R, R> isEqual)
      throws IOException {
    long start = System.nanoTime();
    R expected = job.run(false);
    double without = (System.nanoTime() - start) / 1e9;
    Map<String, Long> before = OnExecutors.traffic(context, EXECUTORS, purpose);
    start = System.nanoTime();
    R actual = job.run(true);
    double with = (System.nanoTime() - start) / 1e9;
    Map<String, Long> bytes =
        OnExecutors.growth(before, OnExecutors.traffic(context, EXECUTORS, purpose));

    boolean equal = isEqual.test(expected, actual);
    allEqual &= equal;
    String ucx =
        bytes.entrySet().stream()
            .filter(path -> path.getKey().startsWith("ucx/"))
            .map(
                path ->
                    Table.bytes(path.getValue())
                        + " ("
                        + path.getKey().substring("ucx/".length())
                        + ")")
            .collect(Collectors.joining(", "));
    table.add(
        List.of(
            name,
            String.format(Locale.ROOT, "%.2f s", without),
            String.format(Locale.ROOT, "%.2f s", with),
            Table.ratio(without / with),
            equal ? "yes" : "NO",
            Table.bytes(bytes.getOrDefault(Traffic.SAME_EXECUTOR, 0L)),
            ucx.isEmpty() ? Table.bytes(0) : ucx,
            Table.bytes(bytes.getOrDefault("netty", 0L))));
    return actual;
  }
}
