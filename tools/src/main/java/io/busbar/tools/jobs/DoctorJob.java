package io.busbar.tools.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.internal.ShuffleSettings;
import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.doctor.Diagnosis;
import io.busbar.tools.doctor.Diagnosis.Problem;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * The job of {@code busbar doctor}. In one barrier stage, it checks every executor, and measures
 * the link from each executor to the next. Its argument is how many executors to wait for; 0 waits
 * until none has joined for 5 seconds.
 */
public final class DoctorJob {
  private static final long TIMEOUT_NANOS = TimeUnit.MINUTES.toNanos(5);
  private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(5);

  private DoctorJob() {}

  public static void main(String[] args) throws InterruptedException {
    try (var spark = new JavaSparkContext(new SparkConf().setAppName("Busbar doctor"))) {
      ProgressBar.report(0.3, "waiting for executors");
      int slots = awaitSlots(spark, Integer.parseInt(args[0]));
      ProgressBar.report(0.6, "measuring");
      List<Diagnosis.Executor> executors = new ArrayList<>();
      List<Diagnosis.Pair> pairs = new ArrayList<>();
      List<Problem> problems = new ArrayList<>();
      // The tasks return JSON, which every serializer can carry.
      for (String json :
          BarrierCollectives.mapPartitions(spark.parallelize(List.of(), slots), DoctorJob::examine)
              .collect()) {
        Diagnosis part = Json.read(json, Diagnosis.class);
        executors.addAll(part.executors());
        pairs.addAll(part.pairs());
        problems.addAll(part.problems());
      }
      problems.addAll(ExecutorChecks.ofCluster(spark.getConf(), executors, pairs));
      StorageCheck.run(spark.getConf(), "the driver").ifPresent(problems::add);
      String storage = ShuffleSettings.STORAGE.in(spark.getConf()).orElse(null);
      System.out.println(
          "result\t" + Json.line(new Diagnosis(executors, pairs, storage, problems)));
    }
  }

  /** {@code getExecutorIds} returns a Scala sequence, whose type differs between Spark's builds. */
  private static int executorCount(SparkContext context) {
    return context.env().blockManager().master().getStorageStatus().length - 1; // Less the driver.
  }

  private static int awaitSlots(JavaSparkContext spark, int wanted) throws InterruptedException {
    SparkContext context = spark.sc();
    long start = System.nanoTime();
    long changed = start;
    for (int slots = 0; System.nanoTime() - start < TIMEOUT_NANOS; Thread.sleep(100)) {
      int before = slots;
      slots =
          context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
      changed = slots == before ? changed : System.nanoTime();
      boolean complete =
          wanted > 0 ? executorCount(context) >= wanted : System.nanoTime() - changed > QUIET_NANOS;
      if (slots > 0 && (complete || spark.isLocal())) {
        return slots;
      }
    }
    throw new IllegalStateException(
        "Only "
            + executorCount(context)
            + " executors came in 5 minutes. Check that the cluster has room, and the executors'"
            + " logs.");
  }

  /** Runs on every rank. Only the first rank of each executor, its leader, checks and reports. */
  private static Iterator<String> examine(Communicator comm, Iterator<Object> none)
      throws IOException {
    List<String> ids = comm.allGatherObjects(SparkEnv.get().executorId());
    List<Integer> leaders = ids.stream().distinct().sorted().map(ids::indexOf).toList();
    int leaderIndex = leaders.indexOf(comm.rank());
    if (leaderIndex < 0) {
      return Collections.emptyIterator();
    }
    List<Diagnosis.Pair> pairs = new ArrayList<>();
    for (int phase = 0; phase < 2; phase++) {
      if (leaderIndex % 2 == phase && leaderIndex + 1 < leaders.size()) {
        int next = leaders.get(leaderIndex + 1);
        pairs.add(new PingPong(comm, next, true).measure(ids.get(comm.rank()), ids.get(next)));
      } else if (leaderIndex % 2 != phase && leaderIndex > 0) {
        new PingPong(comm, leaders.get(leaderIndex - 1), false).measure("", "");
      }
    }
    var checks = new ExecutorChecks(BusbarExecutorPlugin.runtime());
    List<Problem> problems = new ArrayList<>(checks.problems());
    StorageCheck.run(SparkEnv.get().conf(), "executor " + ids.get(comm.rank()))
        .ifPresent(problems::add);
    return List.of(Json.line(new Diagnosis(List.of(checks.describe()), pairs, null, problems)))
        .iterator();
  }
}
