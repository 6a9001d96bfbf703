package io.busbar.collectives.spark.internal.gang;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.DriverRpc;
import io.busbar.plugin.internal.ExecutorRuntime;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.CommitDeniedException;
import org.apache.spark.shuffle.MetadataFetchFailedException;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.TaskFailureListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An ordinary task's place in a gang, from when all ranks have one until all have finished. */
public final class GangMember {
  private static final Logger LOG = LoggerFactory.getLogger(GangMember.class);
  private static final long MIN_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
  private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** A gang that fits beside the one whose turn it is has formed by then. */
  private static final long YIELD_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

  /** By the id of the running task. */
  private static final Map<Long, GangMember> TAKEN = new ConcurrentHashMap<>();

  /** The cause of a failure, such as an executor that has died, shows itself within this time. */
  private static final long BLAME_NANOS = TimeUnit.SECONDS.toNanos(3);

  record Join(int stage, int attempt, int size, int rank, long task, boolean mayYield)
      implements DriverRpc<GangScheduler.Answer> {
    @Override
    public GangScheduler.Answer answer(BusbarDriverPlugin driver) {
      return GangScheduler.of(driver).join(this);
    }
  }

  /** Whether a rank may end, or else why its try has failed, if it has. */
  private record Outcome(boolean mayEnd, @Nullable String failure) implements Serializable {}

  private record Finish(GangScheduler.Try gangTry, int rank, boolean atOnce)
      implements DriverRpc<Outcome> {
    @Override
    public Outcome answer(BusbarDriverPlugin driver) {
      GangScheduler gangs = GangScheduler.of(driver);
      return new Outcome(gangs.finish(gangTry, rank, atOnce), gangs.failureOf(gangTry));
    }
  }

  private record Fail(GangScheduler.Try gangTry, String reason, boolean isOwnFault)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      GangScheduler.of(driver).fail(gangTry, reason, isOwnFault);
      return true;
    }
  }

  private record Excuse(GangScheduler.Try gangTry, int rank, long task)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      return GangScheduler.of(driver).excuse(gangTry, rank, task);
    }
  }

  private final ExecutorRuntime runtime;
  private final GangScheduler.Try gangTry;
  private final int rank;
  private final int size;
  private volatile boolean failed;

  private GangMember(ExecutorRuntime runtime, GangScheduler.Try gangTry, int rank, int size) {
    this.runtime = runtime;
    this.gangTry = gangTry;
    this.rank = rank;
    this.size = size;
  }

  /** Returns null if the task is in no gang. */
  public static @Nullable GangMember of(TaskContext task) {
    return TAKEN.get(task.taskAttemptId());
  }

  public GangScheduler.Try gangTry() {
    return gangTry;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return size;
  }

  /** Returns once every rank has a slot. The driver ends a wait that is too long, by a kill. */
  static void take(TaskContext task, int rank, int size) throws Exception {
    ExecutorRuntime runtime = BusbarExecutorPlugin.runtime();
    int number = awaitStart(runtime, task, rank, size);
    var gangTry = new GangScheduler.Try(task.stageId(), task.stageAttemptNumber(), number);
    var seat = new GangMember(runtime, gangTry, rank, size);
    TAKEN.put(task.taskAttemptId(), seat);
    task.addTaskFailureListener(
        (TaskFailureListener) (context, error) -> seat.fail(context, error));
    // Spark calls the first listener last, so the task's communicators have been closed by then.
    task.addTaskCompletionListener((TaskCompletionListener) seat::leave);
  }

  private static int awaitStart(ExecutorRuntime runtime, TaskContext task, int rank, int size)
      throws Exception {
    for (long start = System.nanoTime(); ; pause(task, start)) {
      GangScheduler.Answer answer =
          runtime.ask(
              new Join(
                  task.stageId(),
                  task.stageAttemptNumber(),
                  size,
                  rank,
                  task.taskAttemptId(),
                  System.nanoTime() - start > YIELD_NANOS));
      switch (answer.order()) {
        case START -> {
          return answer.tryNumber();
        }
        // The one failure that Spark does not count, and after which it still asks for executors.
        case YIELD ->
            throw new CommitDeniedException(
                "Rank " + rank + " gives its slot back until its gang has its turn.",
                task.stageId(),
                task.partitionId(),
                task.attemptNumber());
        // The one way for a task to have its whole stage run again.
        case ALONE ->
            throw new MetadataFetchFailedException(
                answer.shuffle(), task.partitionId(), answer.reason());
        case WAIT -> {}
      }
    }
  }

  private void fail(TaskContext task, Throwable error) {
    failed = true;
    boolean isOwnFault =
        ExceptionUtils.getThrowableList(error).stream().noneMatch(GangMember::isCollective);
    try {
      runtime.ask(new Fail(gangTry, "rank " + rank + " failed: " + error, isOwnFault));
      if (!isOwnFault) {
        awaitExcuse(task);
      }
    } catch (IOException e) {
      LOG.debug("The driver will hear of the failure when the task ends.", e);
    }
  }

  /** A Python worker's error comes as its text. */
  private static boolean isCollective(Throwable error) {
    return error instanceof CollectiveException
        || String.valueOf(error.getMessage()).contains("CollectiveError");
  }

  /**
   * If another rank has caused the failure, the driver kills this task. So one bad host does not
   * get all the others excluded. Where none has, as when ranks disagree, the failure counts for
   * all.
   */
  private void awaitExcuse(TaskContext task) throws IOException {
    boolean isExcused = false;
    for (long start = System.nanoTime();
        !task.isInterrupted() && System.nanoTime() - start < BLAME_NANOS;
        sleep(start)) {
      isExcused = isExcused || runtime.ask(new Excuse(gangTry, rank, task.taskAttemptId()));
    }
  }

  /** No rank ends before all have finished, so that all can be tried again if one fails. */
  private void leave(TaskContext task) {
    TAKEN.remove(task.taskAttemptId());
    long patienceNanos = CollectiveSettings.timeout(runtime.settings()).toNanos();
    try {
      for (long start = System.nanoTime(); !failed; pause(task, start)) {
        Outcome outcome =
            runtime.ask(new Finish(gangTry, rank, System.nanoTime() - start > patienceNanos));
        if (outcome.mayEnd) {
          return;
        } else if (outcome.failure != null) {
          awaitExcuse(task);
          throw new IOException(outcome.failure);
        }
      }
    } catch (IOException e) {
      throw new CollectiveException("Ending stage " + gangTry.stage() + ": " + e.getMessage(), e);
    }
  }

  private static void pause(TaskContext task, long startNanos) {
    sleep(startNanos);
    task.killTaskIfInterrupted();
  }

  private static void sleep(long startNanos) {
    long waitedNanos = System.nanoTime() - startNanos;
    LockSupport.parkNanos(Math.max(MIN_PAUSE_NANOS, Math.min(MAX_PAUSE_NANOS, waitedNanos / 4)));
  }
}
