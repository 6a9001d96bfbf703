package io.busbar.bench.jobs;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;

/**
 * Kills one of the application's executors after each period of timed work, with SIGKILL. The
 * cluster manager replaces it. Its files go with it, as those of a lost instance do. The executors
 * must be on the driver's host.
 */
public final class ExecutorKiller {
  private static final long STEP_MILLIS = 100;

  /** A worker sets it for the executors of one application, of which it runs one at a time. */
  private static final String LOCAL_DIRS = "SPARK_EXECUTOR_DIRS=";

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
            .ifPresent(ExecutorKiller::killWithItsFiles);
      }
    }
  }

  /** Spark would keep the files until the application ends, and they would fill the disk. */
  private static void killWithItsFiles(ProcessHandle executor) {
    List<File> folders =
        Stream.of(read(executor, "environ").split("\0"))
            .filter(variable -> variable.startsWith(LOCAL_DIRS))
            .map(variable -> new File(variable.substring(LOCAL_DIRS.length())).listFiles())
            .filter(Objects::nonNull)
            .flatMap(Stream::of)
            .filter(folder -> folder.getName().startsWith("blockmgr-"))
            .toList();
    executor.destroyForcibly();
    executor.onExit().orTimeout(1, TimeUnit.MINUTES).join();
    folders.forEach(FileUtils::deleteQuietly);
  }

  /** Returns a command line, or "" after its end. {@code ProcessHandle.Info} would cut it short. */
  public static String commandOf(ProcessHandle process) {
    return read(process, "cmdline");
  }

  private static String read(ProcessHandle process, String file) {
    try {
      return Files.readString(
          Path.of("/proc", String.valueOf(process.pid()), file), StandardCharsets.ISO_8859_1);
    } catch (IOException ended) {
      return "";
    }
  }
}
