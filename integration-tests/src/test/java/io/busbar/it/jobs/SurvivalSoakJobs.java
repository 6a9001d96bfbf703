package io.busbar.it.jobs;

import io.busbar.bench.jobs.ExecutorKiller;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import scala.Option;

/**
 * Shuffles on executors that are killed, stopped and given notice. One thread runs new jobs, while
 * another keeps reading a shuffle that was written before the first fault.
 */
public final class SurvivalSoakJobs {
  /** Takes a seed and a number of faults. Returns how often each fault and each job occurred. */
  public static final Job SOAK = Job.of(SurvivalSoakJobs::soak);

  private enum Fault {
    KILL,
    STOP,
    TERMINATE,
    DECOMMISSION,
    BREAK_STORAGE
  }

  private SurvivalSoakJobs() {}

  static String soak(Driver driver) throws Exception {
    String[] arguments = driver.argument.split(" ", -1);
    var random = new SplittableRandom(Long.parseLong(arguments[0]));
    List<Callable<String>> jobs =
        List.of(
            () -> SqlJobs.joinAndAggregate(driver),
            () -> SqlJobs.filteredJoins(driver),
            () -> SqlJobs.largeRows(driver),
            () -> RddJobs.sortByKey(driver),
            () -> FaultJobs.unharmed(driver),
            () -> Driver.digest(FaultJobs.input(driver).repartition(5).repartition(3)));
    List<String> answers = new ArrayList<>();
    driver.useBusbar(false);
    for (Callable<String> job : jobs) {
      answers.add(job.call());
    }
    String oldAnswer = Driver.digest(FaultJobs.input(driver));
    driver.useBusbar(true);
    JavaPairRDD<Long, String> old = FaultJobs.input(driver).partitionBy(new HashPartitioner(4));
    old.count();

    var isOver = new AtomicBoolean();
    var refused = new AtomicInteger();
    SplittableRandom choices = random.split();
    ExecutorService threads = Executors.newFixedThreadPool(2);
    Future<Integer> newJobs =
        threads.submit(
            () ->
                repeatUntil(
                    isOver,
                    () -> {
                      int job = choices.nextInt(jobs.size());
                      try {
                        return check(jobs.get(job).call(), answers.get(job));
                      } catch (SparkException e) {
                        // Only the last job's output differs when it is computed again. If some is
                        // lost
                        // once a result has been returned, Spark ends the job, as it does without
                        // Busbar.
                        if (job < jobs.size() - 1 || !e.toString().contains("cannot rollback")) {
                          throw e;
                        }
                        return "refusal " + refused.incrementAndGet();
                      }
                    }));
    Future<Integer> rereads =
        threads.submit(() -> repeatUntil(isOver, () -> check(Driver.digest(old), oldAnswer)));
    Map<String, Integer> counts = new TreeMap<>();
    try {
      int faults = Integer.parseInt(arguments[1]);
      while (faults > 0 && !newJobs.isDone() && !rereads.isDone()) {
        Thread.sleep(random.nextInt(500, 2500));
        Fault fault = Fault.values()[random.nextInt(Fault.values().length)];
        if (inject(driver, fault, random)) {
          counts.merge(fault.name(), 1, Integer::sum);
          faults--;
        }
      }
    } finally {
      isOver.set(true);
      threads.shutdown();
    }
    counts.put("jobs", newJobs.get(3, TimeUnit.MINUTES));
    counts.put("rereads", rereads.get(3, TimeUnit.MINUTES));
    counts.put("jobs that Spark could not roll back", refused.get());
    return counts.toString();
  }

  private static int repeatUntil(AtomicBoolean isOver, Callable<String> job) throws Exception {
    int runs = 0;
    for (; !isOver.get(); runs++) {
      job.call();
    }
    return runs;
  }

  private static String check(String answer, String stock) {
    if (!answer.equals(stock)) {
      throw new AssertionError("A job gave " + answer + ", but stock gave " + stock);
    }
    return answer;
  }

  /** Returns false if the fault does not apply now. At times it takes the last executor. */
  private static boolean inject(Driver driver, Fault fault, SplittableRandom random)
      throws Exception {
    if (fault == Fault.BREAK_STORAGE) {
      return breakStorage(driver, random.nextInt(1, 6));
    }
    CoarseGrainedSchedulerBackend backend = SurvivalJobs.backend(driver);
    List<String> active =
        SurvivalJobs.executorIds(driver).stream().filter(backend::isExecutorActive).toList();
    if (active.size() < (random.nextInt(8) == 0 ? 1 : 2)) {
      return false;
    }
    String executorId = active.get(random.nextInt(active.size()));
    Optional<ProcessHandle> process = processOf(executorId);
    if (process.isEmpty()) {
      return false;
    }
    switch (fault) {
      case KILL -> process.get().destroyForcibly();
      case TERMINATE -> process.get().destroy();
      case STOP -> FaultJobs.stop(process.get().pid(), random.nextInt(1, 9));
      default ->
          backend.decommissionExecutor(
              executorId, new ExecutorDecommissionInfo("the test", Option.empty()), false, false);
    }
    return true;
  }

  private static boolean breakStorage(Driver driver, int seconds) throws IOException {
    String marker = driver.context.hadoopConfiguration().get(FaultyStorage.MARKER);
    if (marker == null || !new File(marker).createNewFile()) {
      return false;
    }
    CompletableFuture.delayedExecutor(seconds, TimeUnit.SECONDS).execute(new File(marker)::delete);
    return true;
  }

  private static Optional<ProcessHandle> processOf(String executorId) {
    return ProcessHandle.current()
        .children()
        .filter(
            child ->
                ExecutorKiller.commandOf(child).contains("\0--executor-id\0" + executorId + "\0"))
        .findFirst();
  }
}
