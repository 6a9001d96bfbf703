package io.busbar.it.jobs.programs;

import io.busbar.it.jobs.programs.Oracle.Outcome;
import io.busbar.it.jobs.programs.Oracle.Verdict;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;

/** Runs the programs of a range of seeds, several at a time, in a local application. */
public final class ProgramRunner implements AutoCloseable {
  /**
   * Programs wait for their late tasks, so there are more of them than a small machine has cores.
   */
  private static final int WORKERS = 4;

  private static final Map<String, String> SESSION =
      Map.of(
          "spark.sql.session.timeZone", "UTC",
          "spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED",
          "spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS",
          "spark.sql.leafNodeDefaultParallelism", "2");

  /**
   * What became of one program.
   *
   * @param report the program, its settings and how its answers differ
   */
  public record Result(long seed, String outcome, boolean isFault, String report) {}

  private final Tables tables;
  private final boolean hasTableFormats;
  private final List<Worker> workers = new ArrayList<>();

  /** Uses Delta and Iceberg if the application has a catalog named iceberg. */
  public ProgramRunner(SparkSession spark, Path folder) {
    hasTableFormats = spark.conf().getOption("spark.sql.catalog.iceberg").isDefined();
    // Each scan broadcasts a copy of Hadoop's thousand defaults, which takes longer than its rows.
    Configuration hadoop = spark.sparkContext().hadoopConfiguration();
    hadoop.clear();
    hadoop.set("fs.AbstractFileSystem.file.impl", "org.apache.hadoop.fs.local.LocalFs");
    spark.sparkContext().setCheckpointDir(folder.resolve("checkpoints").toString());
    tables = new Tables(newSession(spark), folder.resolve("tables"));
    for (int i = 0; i < WORKERS; i++) {
      workers.add(new Worker(newSession(spark), tables, folder));
    }
  }

  /** Goes on past faults. Returns how many programs had each outcome, and how many tasks failed. */
  public Map<String, Long> run(LongStream seeds, Consumer<Result> results) throws Exception {
    Map<String, Long> totals = new ConcurrentSkipListMap<>();
    Queue<Long> left = new ConcurrentLinkedQueue<>(seeds.boxed().toList());
    List<Callable<Object>> work = new ArrayList<>();
    for (Worker worker : workers) {
      work.add(
          () -> {
            for (Long seed = left.poll(); seed != null; seed = left.poll()) {
              Result result = run(worker, seed);
              totals.merge(result.outcome, 1L, Long::sum);
              results.accept(result);
            }
            return null;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(WORKERS);
    try {
      for (Future<Object> thread : threads.invokeAll(work)) {
        thread.get();
      }
    } finally {
      threads.shutdownNow();
    }
    totals.put("FAILED_TASKS", TaskFaults.FAILED_TASKS.getAndSet(0));
    totals.put("LOST_OUTPUTS", TaskFaults.LOST_OUTPUTS.getAndSet(0));
    return totals;
  }

  @Override
  public void close() {
    workers.forEach(Worker::close);
    tables.close();
  }

  private Result run(Worker worker, long seed) throws Exception {
    Program program = ProgramGenerator.generate(seed, hasTableFormats);
    Verdict verdict;
    try {
      verdict = new Oracle(worker, program).judge();
    } catch (TimeoutException e) {
      verdict = new Verdict(Outcome.WRONG, e.getMessage());
    }
    Outcome outcome = verdict.outcome();
    return new Result(
        seed,
        outcome.name(),
        outcome == Outcome.WRONG || outcome == Outcome.INVALID,
        "Seed " + seed + " is " + outcome + "\n" + program + "\n" + verdict.details());
  }

  private static SparkSession newSession(SparkSession spark) {
    SparkSession session = spark.newSession();
    SESSION.forEach(session.conf()::set);
    return session;
  }
}
