package io.busbar.bench.jobs;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.tools.jobs.EtlData;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.SparkSession;

/**
 * One application of {@code bench slots}. Each line of its input is a request and a step, and is
 * answered by "result" and some fields, with tabs between:
 *
 * <ul>
 *   <li>"hash": the hash of the step's rows;
 *   <li>"time": the executors' seconds of CPU time;
 *   <li>"count", which also takes the number of partitions: the blocks read or the calls made, the
 *       shared writes, and where most of them are.
 * </ul>
 */
public final class SlotsBenchJob {
  /** The step that is no query. */
  public static final String ALL_REDUCE = "allreduce";

  private static final int FILES = 64;
  private static final int RANKS = 8;
  private static final int CALLS = 5_000;

  private final SparkSession spark = SparkSession.builder().appName("Busbar's slots").getOrCreate();
  private final JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  private final AtomicLong blocks = new AtomicLong();
  private final int executors;
  private final Path folder;

  private SlotsBenchJob(int executors, Path folder) {
    this.executors = executors;
    this.folder = folder;
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onStageCompleted(SparkListenerStageCompleted stage) {
                blocks.addAndGet(
                    stage.stageInfo().taskMetrics().shuffleReadMetrics().totalBlocksFetched());
              }
            });
  }

  /** Takes the executors, the rows, and a folder that all the applications share. */
  public static void main(String[] args) throws IOException, TimeoutException {
    var job = new SlotsBenchJob(Integer.parseInt(args[0]), Path.of(args[2]));
    try (SparkSession spark = job.spark) {
      var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        String[] words = line.split(" ", -1);
        Object answer =
            switch (words[0]) {
              case "ready" -> job.load(Long.parseLong(args[1]));
              case "hash" -> EtlWorkload.hash(spark, words[1], job.folder);
              case "count" -> job.count(words[1], words[2]);
              default -> job.cpuSeconds(words[1]);
            };
        System.gc(); // Spark then deletes the shuffle.
        System.out.println("result\t" + answer);
      }
    }
  }

  private long load(long rows) {
    EtlWorkload.loadTable(
        spark, folder, "events", () -> EtlData.events(spark, rows).repartition(FILES));
    return ExecutorQuery.ask(context, executors, () -> true).size();
  }

  private double cpuSeconds(String step) throws IOException {
    long before = cpuMillis();
    EtlWorkload.run(spark, step, folder);
    return (cpuMillis() - before) / 1e3;
  }

  private long cpuMillis() {
    return ExecutorQuery.ask(
            context,
            executors,
            () -> ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis())
        .values()
        .stream()
        .reduce(0L, Long::sum);
  }

  private String count(String step, String partitions) throws IOException, TimeoutException {
    spark.conf().set("spark.sql.shuffle.partitions", partitions);
    Map<String, Long> before = sharedWrites();
    blocks.set(0);
    if (step.equals(ALL_REDUCE)) {
      allReduce(context);
    } else {
      EtlWorkload.run(spark, step, folder);
    }
    Map<String, Long> writes = ExecutorQuery.growth(before, sharedWrites());
    spark.sparkContext().listenerBus().waitUntilEmpty();
    return (step.equals(ALL_REDUCE) ? RANKS * CALLS : blocks.get())
        + "\t"
        + writes.values().stream().reduce(0L, Long::sum)
        + "\t"
        + writes.entrySet().stream()
            .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
            .limit(3)
            .map(site -> site.getKey() + " " + site.getValue())
            .collect(Collectors.joining(", "));
  }

  private Map<String, Long> sharedWrites() {
    Map<String, Long> all = new HashMap<>();
    ExecutorQuery.ask(context, executors, SharedWriteCounter::counts)
        .values()
        .forEach(counts -> counts.forEach((site, count) -> all.merge(site, count, Long::sum)));
    return all;
  }

  private static void allReduce(JavaSparkContext context) {
    BarrierCollectives.<Integer, Integer>mapPartitions(
            context.parallelize(List.of(), RANKS),
            (comm, rows) -> {
              for (int call = 0; call < CALLS; call++) {
                comm.allReduce(new double[1], ReduceOp.SUM);
              }
              return rows;
            })
        .count();
  }
}
