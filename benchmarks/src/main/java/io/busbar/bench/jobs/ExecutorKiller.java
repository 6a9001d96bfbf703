package io.busbar.bench.jobs;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;

/**
 * Kills one of the application's executors after each period of timed work, with SIGKILL. The
 * cluster manager replaces it. The executors must be on the driver's host.
 */
public final class ExecutorKiller {
  private static final long STEP_MILLIS = 100;

  private final SparkContext spark;
  private final long periodMillis;
  private final long giveUpMillis;
  private volatile boolean isTiming;

  ExecutorKiller(SparkContext spark, long periodSeconds, long giveUpSeconds) {
    this.spark = spark;
    this.giveUpMillis = TimeUnit.SECONDS.toMillis(giveUpSeconds);
    this.periodMillis = TimeUnit.SECONDS.toMillis(periodSeconds);
    if (periodSeconds > 0) {
      Thread thread = new Thread(this::run, "executor-killer");
      thread.setDaemon(true);
      thread.start();
    }
  }

  /** Returns the live processes of an application's executors, the oldest first. */
  private static List<ProcessHandle> executorsOf(String applicationId) {
    return ProcessHandle.allProcesses()
        .filter(process -> commandOf(process).contains("\0--app-id\0" + applicationId + "\0"))
        .sorted(Comparator.comparing(process -> process.info().startInstant().orElse(Instant.MAX)))
        .toList();
  }

  /** Returns the query with kills. If Spark aborts it, or it takes too long, it is unfinished. */
  QueryServer.Query during(QueryServer.Query query) {
    return periodMillis == 0 ? query : () -> runWithKills(query);
  }

  private long runWithKills(QueryServer.Query query) throws IOException {
    Timer deadline = new Timer(true);
    deadline.schedule(
        new TimerTask() {
          @Override
          public void run() {
            spark.cancelAllJobs();
          }
        },
        giveUpMillis,
        STEP_MILLIS);
    isTiming = true;
    try {
      return query.run();
    } catch (Exception e) {
      if (e instanceof SparkException) {
        throw new QueryServer.UnfinishedException(e);
      }
      throw e;
    } finally {
      isTiming = false;
      deadline.cancel();
    }
  }

  private void run() {
    // The first kill comes after half a period, as it does on average for a job on a spot market.
    for (long timed = periodMillis / 2; ; timed += isTiming ? STEP_MILLIS : 0) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(STEP_MILLIS));
      if (timed >= periodMillis) {
        timed = 0;
        executorsOf(spark.applicationId()).stream()
            .findFirst()
            .ifPresent(ProcessHandle::destroyForcibly);
      }
    }
  }

  /** Returns a command line, or "" after its end. {@code ProcessHandle.Info} would cut it short. */
  public static String commandOf(ProcessHandle process) {
    try {
      return Files.readString(
          Path.of("/proc", String.valueOf(process.pid()), "cmdline"), StandardCharsets.ISO_8859_1);
    } catch (IOException ended) {
      return "";
    }
  }
}
