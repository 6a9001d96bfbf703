package io.busbar.bench.jobs;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.Tpch;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** One variant of the shuffle benchmark: runs the jobs that its standard input names. */
public final class ShuffleBenchJob {
  private final SparkSession spark =
      SparkSession.builder().appName("Busbar shuffle benchmark").getOrCreate();
  private final JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  private final ShuffleWorkloads workloads = new ShuffleWorkloads(spark);

  private final int executors;
  private @Nullable FromDiskWorkload fromDisk;

  private ShuffleBenchJob(int executors) {
    this.executors = executors;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    ShuffleBenchJob bench = new ShuffleBenchJob(Integer.parseInt(args[2]));
    try (SparkSession spark = bench.spark) {
      var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String request = requests.readLine(); request != null; request = requests.readLine()) {
        if (request.equals("tpch")) {
          Tpch.load(spark, Double.parseDouble(args[1]), Path.of(args[0]));
        }
        long start = System.nanoTime();
        Object answer = bench.answer(request);
        double seconds = (System.nanoTime() - start) / 1e9;
        if (answer instanceof FromDiskWorkload.Cost cost) {
          seconds = cost.secondsPerGib();
          answer = cost.bytes();
        }
        System.gc(); // Spark cleans a shuffle up once the driver has collected its dependency.
        Thread.sleep(QueryServer.SETTLE_MS);
        System.out.println("result\t" + seconds + "\t" + answer);
      }
    }
  }

  private Object answer(String request) throws IOException {
    return switch (request) {
      case "ready" -> ExecutorQuery.ask(context, executors, () -> true);
      case "paths" -> BusbarStatus.paths(context, executors);
      case "memory" -> BusbarStatus.memory(context, executors);
      case FromDiskWorkload.NAME -> {
        fromDisk = fromDisk != null ? fromDisk : new FromDiskWorkload(spark, executors);
        yield fromDisk.run();
      }
      case "tpch" -> {
        List<List<String>> results = new ArrayList<>();
        for (int query = 1; query <= Tpch.QUERIES; query++) {
          results.add(Tpch.run(spark, query));
        }
        yield results.hashCode();
      }
      default ->
          request.endsWith(" floor")
              ? workloads.runFloor(request.replace(" floor", ""))
              : workloads.run(request);
    };
  }

  /**
   * The requests that use Busbar's classes. They are in a class of their own, since the stock
   * variants run without Busbar's jar.
   */
  private static final class BusbarStatus {
    static String paths(JavaSparkContext context, int executors) {
      return ExecutorQuery.traffic(context, executors, "shuffle").entrySet().stream()
          .map(path -> path.getKey() + " " + TextTable.bytes(path.getValue()))
          .collect(Collectors.joining(", "));
    }

    static Object memory(JavaSparkContext context, int executors) {
      return ExecutorQuery.ask(
          context,
          executors,
          () ->
              TextTable.bytes(
                      ShuffleRuntime.current().store().reservedBytes()
                          + BusbarExecutorPlugin.runtime().transferPool().reservedBytes())
                  + " of "
                  + TextTable.bytes(
                      BusbarExecutorPlugin.runtime().settings().storeBytes()
                          + BusbarExecutorPlugin.runtime().settings().transferBytes()));
    }
  }
}
