package io.busbar.tools.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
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

/** Examines every executor, and each with the next. Its argument is how many to wait for, or 0. */
public final class DoctorJob {
  private static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(5);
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
      // As JSON, which every serializer takes.
      for (String found :
          BarrierCollectives.mapPartitions(spark.parallelize(List.of(), slots), DoctorJob::examine)
              .collect()) {
        Diagnosis part = Json.read(found, Diagnosis.class);
        executors.addAll(part.executors());
        pairs.addAll(part.pairs());
        problems.addAll(part.problems());
      }
      problems.addAll(ExecutorChecks.ofCluster(spark.getConf(), executors, pairs));
      System.out.println("result\t" + Json.line(new Diagnosis(executors, pairs, problems)));
    }
  }

  private static int awaitSlots(JavaSparkContext spark, int wanted) throws InterruptedException {
    SparkContext context = spark.sc();
    long start = System.nanoTime();
    long changed = start;
    for (int slots = 0; System.nanoTime() - start < PATIENCE_NANOS; Thread.sleep(100)) {
      int before = slots;
      slots =
          context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
      changed = slots == before ? changed : System.nanoTime();
      boolean complete =
          wanted > 0
              ? context.getExecutorIds().size() >= wanted
              : System.nanoTime() - changed > QUIET_NANOS;
      if (slots > 0 && (complete || spark.isLocal())) {
        return slots;
      }
    }
    throw new IllegalStateException(
        "Only "
            + context.getExecutorIds().size()
            + " executors came in 5 minutes. Check that the cluster has room, and the executors'"
            + " logs.");
  }

  /** The first rank of each executor speaks for it. */
  private static Iterator<String> examine(Communicator comm, Iterator<Object> none)
      throws IOException {
    List<String> ids = comm.allGatherObjects(SparkEnv.get().executorId());
    List<Integer> speakers = ids.stream().distinct().sorted().map(ids::indexOf).toList();
    int place = speakers.indexOf(comm.rank());
    if (place < 0) {
      return Collections.emptyIterator();
    }
    List<Diagnosis.Pair> pairs = new ArrayList<>();
    for (int turn = 0; turn < 2; turn++) {
      if (place % 2 == turn && place + 1 < speakers.size()) {
        int next = speakers.get(place + 1);
        pairs.add(new PairProbe(comm, next, true).measure(ids.get(comm.rank()), ids.get(next)));
      } else if (place % 2 != turn && place > 0) {
        new PairProbe(comm, speakers.get(place - 1), false).measure("", "");
      }
    }
    var checkup = new ExecutorChecks(BusbarExecutorPlugin.runtime());
    return List.of(Json.line(new Diagnosis(List.of(checkup.facts()), pairs, checkup.problems())))
        .iterator();
  }
}
