package io.busbar.it.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.Encoders;

/** Ranks under dynamic allocation. An argument begins with their number. */
public final class GangJobs {
  public static final Job EXECUTORS = Job.of(GangJobs::executors);
  public static final Job AFTER_SHRINKING = Job.of(GangJobs::afterShrinking);
  public static final Job PLAIN = Job.of(GangJobs::plain);
  public static final Job START_SPREAD = Job.of(GangJobs::startSpread);
  public static final Job COMPOSED = Job.of(GangJobs::composed);
  public static final Job FIRST = Job.of(GangJobs::first);
  public static final Job CACHED = Job.of(GangJobs::cached);
  public static final Job WITHOUT_EVENTS = Job.of(GangJobs::withoutEvents);
  public static final Job WITH_RANK_ONE = Job.of(GangJobs::withRankOne);
  public static final Job AFTER_LOSING_OUTPUT = Job.of(GangJobs::afterLosingOutput);
  public static final Job RIVALS = Job.of(GangJobs::rivals);

  private GangJobs() {}

  /** Each rank gives the sum of the ranks, and a number that rank 0 has drawn for this attempt. */
  private static String sumAndToken(Communicator comm) {
    long[] values = {comm.rank(), comm.rank() == 0 ? ThreadLocalRandom.current().nextLong() : 0};
    comm.allReduce(values, ReduceOp.SUM);
    return values[0] + " " + values[1];
  }

  private static String summary(List<String> results) {
    Set<String> attempts = new TreeSet<>(results);
    return results.size()
        + " ranks of "
        + attempts.size()
        + " attempt, sum "
        + results.get(0).split(" ", 2)[0];
  }

  private static JavaRDD<Integer> input(Driver driver) {
    int ranks = Integer.parseInt(driver.argument.split(" ", 2)[0]);
    return driver.context.parallelize(IntStream.range(0, ranks).boxed().toList(), ranks);
  }

  private static JavaRDD<String> ranks(JavaRDD<Integer> input) {
    return BarrierCollectives.mapPartitions(
        input, (comm, rows) -> List.of(sumAndToken(comm)).iterator());
  }

  private static String newMarker() {
    return Path.of("gang-" + UUID.randomUUID()).toAbsolutePath().toString();
  }

  private static boolean isFirst(String marker) throws IOException {
    return new File(marker).createNewFile();
  }

  static int executors(Driver driver) {
    return driver.context.sc().statusTracker().getExecutorInfos().length - 1;
  }

  /** Waits until Spark has removed every executor for being idle. */
  static String afterShrinking(Driver driver) throws Exception {
    Driver.await("the executors are gone", () -> executors(driver) == 0);
    return plain(driver);
  }

  static String plain(Driver driver) {
    return summary(ranks(input(driver)).collect());
  }

  /** Returns how far apart, in seconds, the ranks began to read their input. */
  static long startSpread(Driver driver) {
    JavaRDD<Long> starts =
        input(driver).mapPartitions(rows -> List.of(System.currentTimeMillis()).iterator());
    var times =
        new TreeSet<>(BarrierCollectives.mapPartitions(starts, (comm, rows) -> rows).collect());
    return TimeUnit.MILLISECONDS.toSeconds(times.last() - times.first());
  }

  /** Two functions in a row, of which the second opens another communicator; then a union. */
  static String composed(Driver driver) {
    JavaRDD<String> second =
        BarrierCollectives.mapPartitions(
            ranks(input(driver)),
            (comm, rows) -> {
              try (Communicator other = BarrierCollectives.open()) {
                other.barrier();
              }
              return rows;
            });
    return summary(driver.context.parallelize(List.<String>of(), 1).union(second).collect());
  }

  /** Runs the actions that compute only some partitions. */
  static String first(Driver driver) {
    JavaRDD<String> results = ranks(input(driver));
    String shown = driver.spark.createDataset(results.rdd(), Encoders.STRING()).first();
    List<String> all = new ArrayList<>(results.take(1));
    all.add(results.first());
    all.add(results.coalesce(1).first());
    return summary(all) + (shown.contains(all.get(0)) ? "" : ", but not shown");
  }

  /** Caches the ranks' results, and loses an executor while it reads them. */
  static String cached(Driver driver) {
    JavaRDD<String> results = ranks(input(driver)).map(result -> result.split(" ", 2)[0]).cache();
    results.count();
    String marker = newMarker();
    return summary(results.map(result -> orHalt(marker, result)).collect());
  }

  private static String orHalt(String marker, String result) throws IOException {
    if (isFirst(marker)) {
      Runtime.getRuntime().halt(1);
    }
    return result;
  }

  /** The same as {@link #withRankOne}, while a listener holds up the queue that Busbar's are on. */
  static String withoutEvents(Driver driver) {
    var done = new CompletableFuture<Object>();
    driver
        .context
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onJobStart(SparkListenerJobStart job) {
                done.join();
              }
            });
    try {
      input(driver).count();
      return withRankOne(driver);
    } finally {
      done.complete(true);
    }
  }

  /** The last word of the argument says how rank 1 misbehaves. */
  static String withRankOne(Driver driver) {
    String behaviour = driver.argument.split(" ", 2)[1];
    String marker = newMarker();
    return summary(
        BarrierCollectives.<Integer, String>mapPartitions(
                input(driver),
                (comm, rows) -> {
                  String result = sumAndToken(comm);
                  if (comm.rank() == 1 && (behaviour.equals("alwaysThrows") || isFirst(marker))) {
                    switch (behaviour) {
                      case "dies" -> Runtime.getRuntime().halt(1);
                      case "isDecommissioned" -> {
                        new ProcessBuilder("kill", "-PWR", "" + ProcessHandle.current().pid())
                            .start()
                            .waitFor();
                        Thread.sleep(2000);
                        Runtime.getRuntime().halt(1); // The notice has run out.
                      }
                      case "lingers" -> Thread.sleep(4000);
                      default -> {
                        Thread.sleep(500); // The others have long been done.
                        throw new IllegalStateException("bad row");
                      }
                    }
                  }
                  if (behaviour.equals("dies") || behaviour.equals("isDecommissioned")) {
                    comm.barrier();
                  }
                  return List.of(result).iterator();
                })
            .collect());
  }

  /** An executor dies before the ranks' results are read again. */
  static String afterLosingOutput(Driver driver) throws Exception {
    JavaRDD<String> results = ranks(input(driver));
    String before = results.first();
    String marker = newMarker();
    List<String> after = results.coalesce(1).map(result -> orHalt(marker, result)).collect();
    return summary(after) + (after.contains(before) ? ", not run again" : "");
  }

  /**
   * Two gangs in separate scheduler pools compete for the slots that another job frees one by one.
   */
  static List<String> rivals(Driver driver) throws Exception {
    JavaRDD<Integer> input = input(driver);
    var blocker =
        input.foreachAsync(row -> Thread.sleep(2000 + 500L * TaskContext.getPartitionId()));
    Thread.sleep(1000);
    List<FutureTask<String>> gangs = new ArrayList<>();
    for (String pool : List.of("a", "b")) {
      var gang =
          new FutureTask<>(
              () -> {
                driver.context.setLocalProperty("spark.scheduler.pool", pool);
                return summary(ranks(input).collect());
              });
      new Thread(gang).start();
      gangs.add(gang);
    }
    blocker.get(1, TimeUnit.MINUTES);
    return List.of(gangs.get(0).get(1, TimeUnit.MINUTES), gangs.get(1).get(1, TimeUnit.MINUTES));
  }
}
