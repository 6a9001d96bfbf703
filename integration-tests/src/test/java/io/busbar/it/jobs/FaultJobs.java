package io.busbar.it.jobs;

import static io.busbar.it.jobs.Driver.digest;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;

/** Shuffles during which something goes wrong. Each gives the digest of {@link #unharmed}. */
public final class FaultJobs {
  public static final Job UNHARMED = Job.of(FaultJobs::unharmed);
  public static final Job UNSHUFFLED = Job.of(FaultJobs::unshuffled);
  public static final Job KILL_AN_EXECUTOR = Job.of(FaultJobs::killAnExecutor);
  public static final Job KILL_AN_EXECUTOR_UNDER_UNORDERED_OUTPUT =
      Job.of(FaultJobs::killAnExecutorUnderUnorderedOutput);
  public static final Job DROP_THE_CONNECTION = Job.of(FaultJobs::dropTheConnection);
  public static final Job STOP_THE_PEER = Job.of(FaultJobs::stopThePeer);
  public static final Job SPECULATE = Job.of(FaultJobs::speculate);

  static final int MAPS = 4;

  /** What a reducer does once it has its first record. */
  interface Fault extends Serializable {
    void inject() throws Exception;
  }

  private FaultJobs() {}

  static String unharmed(Driver driver) {
    return digest(shuffled(driver));
  }

  static String unshuffled(Driver driver) {
    return digest(input(driver));
  }

  static String killAnExecutor(Driver driver) {
    return digest(withFault(shuffled(driver), () -> Runtime.getRuntime().halt(1)));
  }

  /**
   * Round-robin placement depends on the order of fetches, so a retry must redo its readers too.
   */
  static String killAnExecutorUnderUnorderedOutput(Driver driver) {
    return digest(
        withFault(
                shuffled(driver).repartition(4).mapToPair(row -> row),
                () -> Runtime.getRuntime().halt(1))
            .repartition(3));
  }

  static String dropTheConnection(Driver driver) {
    List<String> executors = List.copyOf(ExecutorQuery.ask(driver.context, 2, () -> 0).keySet());
    return digest(
        withFault(
            shuffled(driver),
            () -> {
              ExecutorRuntime runtime = BusbarExecutorPlugin.runtime();
              String other =
                  executors.get(executors.get(0).equals(runtime.env().executorId()) ? 1 : 0);
              if (!runtime
                  .transport()
                  .fallBack(runtime.peers().find(List.of(other)).get(other), "the test cut it")) {
                throw new IllegalStateException("There was no UCX connection to cut.");
              }
            }));
  }

  static String stopThePeer(Driver driver) {
    List<Long> pids = List.copyOf(Inspect.pids(driver));
    return digest(withFault(shuffled(driver), () -> stopTheOther(pids)));
  }

  /** One map task hangs in its first attempt, so that Spark starts a speculative one. */
  static String speculate(Driver driver) {
    return digest(
        input(driver)
            .mapPartitionsToPair(
                rows -> {
                  if (TaskContext.get().partitionId() == 0
                      && TaskContext.get().attemptNumber() == 0) {
                    for (long start = System.nanoTime();
                        !TaskContext.get().isInterrupted();
                        LockSupport.parkNanos(10_000_000)) {
                      if (System.nanoTime() - start > 60e9) {
                        throw new TimeoutException("No second attempt won.");
                      }
                    }
                  }
                  return rows;
                })
            .partitionBy(new HashPartitioner(4)));
  }

  /** Stops the other of two executors for longer than the fault suites' deadline. */
  static void stopTheOther(List<Long> pids) throws IOException, InterruptedException {
    stop(pids.get(pids.get(0) == ProcessHandle.current().pid() ? 1 : 0), 7);
  }

  /** Stops one of the test's own executors for a while. */
  static void stop(long pid, int seconds) throws IOException, InterruptedException {
    new ProcessBuilder(
            "sh",
            "-c",
            "kill -STOP $0; sleep $1; kill -CONT $0",
            String.valueOf(pid),
            String.valueOf(seconds))
        .start();
    Thread.sleep(300);
  }

  /** Each reducer has several replies' worth at the other executor. */
  static JavaPairRDD<Long, String> input(Driver driver) {
    return driver.pairs(40_000, MAPS, 40_000).mapValues(value -> value.repeat(80));
  }

  static JavaPairRDD<Long, String> shuffled(Driver driver) {
    return input(driver).partitionBy(new HashPartitioner(4));
  }

  static JavaPairRDD<Long, String> withFault(JavaPairRDD<Long, String> rows, Fault fault) {
    return rows.mapPartitionsToPair(records -> injectOnce(records, 2, fault));
  }

  /** Injects the fault in the first attempt at one partition, and returns the records. */
  static <T> Iterator<T> injectOnce(Iterator<T> records, int partition, Fault fault)
      throws Exception {
    TaskContext task = TaskContext.get();
    if (records.hasNext()
        && task.partitionId() == partition
        && task.attemptNumber() == 0
        && task.stageAttemptNumber() == 0) {
      fault.inject();
    }
    return records;
  }
}
