package io.busbar.it.jobs;

import io.busbar.bench.jobs.MlWorkload;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.MlData;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.spark.SparkException;
import org.slf4j.LoggerFactory;

/**
 * Mixed jobs, two at a time, on executors that are killed and stopped. One is only ever stopped.
 */
public final class SoakJobs {
  public static final Job START = Job.of(SoakJobs::start);
  public static final Job ROUND = Job.of(SoakJobs::round);
  public static final Job HELD = Job.of(SoakJobs::held);

  private static final long ROUND_NANOS = TimeUnit.SECONDS.toNanos(60);
  private static final long JOB_MINUTES = 3;

  private interface Work {
    String run(Driver driver, String library) throws Exception;
  }

  private static final List<Work> JOBS =
      List.of(
          (driver, library) -> SqlJobs.joinAndAggregate(driver),
          (driver, library) -> SqlJobs.filteredJoins(driver),
          (driver, library) -> SqlJobs.largeRows(driver),
          (driver, library) -> RddJobs.sortByKey(driver),
          (driver, library) -> RddJobs.join(driver),
          (driver, library) -> FaultJobs.unharmed(driver),
          (driver, library) ->
              fit(driver, library + "classification.LogisticRegression", "tol=1e-12 regParam=0.1"),
          (driver, library) -> fit(driver, library + "clustering.KMeans", "k=5 maxIter=30"));

  private static final List<String> ANSWERS = new ArrayList<>();
  private static long survivor;

  private SoakJobs() {}

  /** Takes stock's answers, and runs each job once on Busbar. */
  static Object start(Driver driver) throws Exception {
    survivor = Collections.min(Inspect.pids(driver));
    driver.useBusbar(false);
    for (Work job : JOBS) {
      ANSWERS.add(job.run(driver, MlWorkload.MLLIB));
    }
    driver.useBusbar(true);
    for (int job = 0; job < JOBS.size(); job++) {
      check(driver, job);
    }
    return ANSWERS;
  }

  /**
   * Takes a seed. Returns the jobs that finished, those that Spark gave up, the kills and the
   * stops.
   */
  static String round(Driver driver) throws Exception {
    var random = new SplittableRandom(Long.parseLong(driver.argument));
    long start = System.nanoTime();
    var finished = new AtomicInteger();
    var failed = new AtomicInteger();
    ExecutorService threads = Executors.newFixedThreadPool(2);
    List<Future<?>> runners = new ArrayList<>();
    for (SplittableRandom own : List.of(random.split(), random.split())) {
      runners.add(
          threads.submit(
              () -> {
                while (System.nanoTime() - start < ROUND_NANOS) {
                  try {
                    check(driver, own.nextInt(JOBS.size()));
                    finished.incrementAndGet();
                  } catch (SparkException e) {
                    LoggerFactory.getLogger(SoakJobs.class).error("Spark gave a job up", e);
                    failed.incrementAndGet();
                  }
                }
                return null;
              }));
    }
    int kills = 0;
    int stops = 0;
    for (int strike = 0; strike < 3; strike++) {
      Thread.sleep(random.nextInt(10_000, 20_000));
      boolean kill = random.nextBoolean();
      boolean other = kill || random.nextBoolean();
      int seconds = random.nextInt(1, 9);
      for (ProcessHandle executor :
          ProcessHandle.current().children().filter(SoakJobs::isExecutor).toList()) {
        if (other == (executor.pid() != survivor) && kill) {
          kills += executor.destroyForcibly() ? 1 : 0;
        } else if (other == (executor.pid() != survivor)) {
          FaultJobs.stop(executor.pid(), seconds);
          stops++;
        }
      }
    }
    for (Future<?> runner : runners) {
      runner.get(JOB_MINUTES, TimeUnit.MINUTES);
    }
    threads.shutdown();
    return finished + " " + failed + " " + kills + " " + stops;
  }

  /** Returns what the driver and the surviving executor hold, once Spark has cleaned up. */
  static String held(Driver driver) throws Exception {
    Driver.await(
        "the stores are empty",
        () -> {
          System.gc();
          return Set.copyOf(Inspect.storedBytes(driver).values()).equals(Set.of(0L));
        });
    Thread.sleep(65_000); // Idle threads of Spark's pools and of Busbar's end within a minute.
    long pid = survivor;
    return ExecutorQuery.ask(
                driver.context,
                driver.executors(),
                () -> ProcessHandle.current().pid() == pid ? heldByExecutor() : "")
            .values()
            .stream()
            .collect(Collectors.joining())
        + heldByProcess("driver.");
  }

  private static String heldByExecutor() throws IOException {
    System.gc();
    ExecutorRuntime runtime = BusbarExecutorPlugin.runtime();
    long mappings =
        Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .filter(line -> line.contains("/SYSV") || line.contains("/dev/shm"))
            .count();
    LongSummaryStatistics slabs = ownSlabBytes();
    long used =
        runtime.transferPool().usedBytes()
            + runtime.collectivesPool().usedBytes()
            + ShuffleRuntime.current().store().memoryBytes();
    return heldByProcess("executor.")
        + "executor.bufferBytes:"
        + used
        + " executor.slabMib:"
        + (slabs.getSum() >> 20)
        + " executor.otherSharedMappings:"
        + (mappings - slabs.getCount())
        + " ";
  }

  /** The segments that this process has made for its user alone. UCX's are for the group too. */
  private static LongSummaryStatistics ownSlabBytes() throws IOException {
    String pid = Long.toString(ProcessHandle.current().pid());
    return Files.readAllLines(Path.of("/proc/sysvipc/shm")).stream()
        .map(line -> line.strip().split(" +")) // key, id, permissions, size, creator
        .filter(fields -> fields[2].endsWith("600") && fields[4].equals(pid))
        .mapToLong(fields -> Long.parseLong(fields[3]))
        .summaryStatistics();
  }

  private static String heldByProcess(String prefix) throws IOException {
    Set<Thread> threads = Thread.getAllStackTraces().keySet();
    String status = Files.readString(Path.of("/proc/self/status"));
    return prefix
        + "threads:"
        + threads.size()
        + " "
        + prefix
        + "busbarThreads:"
        + threads.stream().filter(thread -> thread.getName().startsWith("busbar")).count()
        + " "
        + prefix
        + "descriptors:"
        + new File("/proc/self/fd").list().length
        + " "
        + prefix
        + "residentMib:"
        + Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1")) / 1024
        + " ";
  }

  private static boolean isExecutor(ProcessHandle child) {
    return child.info().command().orElse("").endsWith("java");
  }

  private static void check(Driver driver, int job) throws Exception {
    String answer = JOBS.get(job).run(driver, MlWorkload.BUSBAR);
    if (!answer.equals(ANSWERS.get(job))) {
      throw new AssertionError(
          "Job " + job + " gave " + answer + ", but stock gave " + ANSWERS.get(job));
    }
  }

  private static String fit(Driver driver, String estimator, String parameters) throws Exception {
    double[] objectives =
        MlWorkload.objectives(
            MlWorkload.create(estimator, parameters)
                .fit(MlData.dense(driver.spark, 40_000, 50, 4)));
    return String.format(Locale.ROOT, "%.5e", objectives[objectives.length - 1]);
  }
}
