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

/**
 * A task's membership in a {@link Gang}, on its executor. It holds the task back until all ranks
 * have a slot, and again until all have finished.
 */
public final class GangMember {
  private static final Logger LOG = LoggerFactory.getLogger(GangMember.class);
  private static final long MIN_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
  private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /**
   * How long a task keeps its slot while another gang has priority. If both gangs fit, its own has
   * formed by then.
   */
  private static final long YIELD_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

  /** By the id of the running task. */
  private static final Map<Long, GangMember> BY_TASK = new ConcurrentHashMap<>();

  /** The cause of a failure, such as an executor that has died, shows itself within this time. */
  private static final long CAUSE_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(3);

  record Join(int stage, int attempt, int size, int rank, long task, boolean mayYield)
      implements DriverRpc<GangScheduler.Answer> {
    @Override
    public GangScheduler.Answer answer(BusbarDriverPlugin driver) {
      return GangScheduler.of(driver).join(this);
    }
  }

  /** Whether a rank may end, or else why its attempt has failed, if it has. */
  private record Outcome(boolean mayEnd, @Nullable String failure) implements Serializable {}

  private record Finish(GangScheduler.GangAttempt gangAttempt, int rank, boolean atOnce)
      implements DriverRpc<Outcome> {
    @Override
    public Outcome answer(BusbarDriverPlugin driver) {
      GangScheduler gangs = GangScheduler.of(driver);
      return new Outcome(gangs.finish(gangAttempt, rank, atOnce), gangs.failureOf(gangAttempt));
    }
  }

  private record Fail(GangScheduler.GangAttempt gangAttempt, String reason, boolean isOwnFault)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      GangScheduler.of(driver).fail(gangAttempt, reason, isOwnFault);
      return true;
    }
  }

  private record KillIfVictim(GangScheduler.GangAttempt gangAttempt, int rank, long task)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      return GangScheduler.of(driver).killIfVictim(gangAttempt, rank, task);
    }
  }

  private final ExecutorRuntime runtime;
  private final GangScheduler.GangAttempt gangAttempt;
  private final int rank;
  private final int size;
  private volatile boolean failed;

  private GangMember(
      ExecutorRuntime runtime, GangScheduler.GangAttempt gangAttempt, int rank, int size) {
    this.runtime = runtime;
    this.gangAttempt = gangAttempt;
    this.rank = rank;
    this.size = size;
  }

  /** Returns null if the task is in no gang. */
  public static @Nullable GangMember of(TaskContext task) {
    return BY_TASK.get(task.taskAttemptId());
  }

  public GangScheduler.GangAttempt gangAttempt() {
    return gangAttempt;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return size;
  }

  /** Returns once every rank has a slot. The driver ends a wait that is too long, by a kill. */
  static void join(TaskContext task, int rank, int size) throws Exception {
    ExecutorRuntime runtime = BusbarExecutorPlugin.runtime();
    int number = awaitStart(runtime, task, rank, size);
    var gangAttempt =
        new GangScheduler.GangAttempt(task.stageId(), task.stageAttemptNumber(), number);
    var member = new GangMember(runtime, gangAttempt, rank, size);
    BY_TASK.put(task.taskAttemptId(), member);
    task.addTaskFailureListener(
        (TaskFailureListener) (context, error) -> member.fail(context, error));
    // Spark calls the first listener last, so the task's communicators have been closed by then.
    task.addTaskCompletionListener((TaskCompletionListener) member::leave);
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
      switch (answer.command()) {
        case START -> {
          return answer.attemptNumber();
        }
        // The one failure that Spark does not count, and after which it still asks for executors.
        case YIELD ->
            throw new CommitDeniedException(
                "Rank " + rank + " gives its slot back until its gang has its turn.",
                task.stageId(),
                task.partitionId(),
                task.attemptNumber());
        // The one way for a task to have its whole stage run again.
        case RERUN_STAGE ->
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
      runtime.ask(new Fail(gangAttempt, "rank " + rank + " failed: " + error, isOwnFault));
      if (!isOwnFault) {
        awaitKillIfVictim(task);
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
  private void awaitKillIfVictim(TaskContext task) throws IOException {
    boolean isKillRequested = false;
    for (long start = System.nanoTime();
        !task.isInterrupted() && System.nanoTime() - start < CAUSE_TIMEOUT_NANOS;
        sleep(start)) {
      isKillRequested =
          isKillRequested || runtime.ask(new KillIfVictim(gangAttempt, rank, task.taskAttemptId()));
    }
  }

  /** No rank ends before all have finished, so that all can be tried again if one fails. */
  private void leave(TaskContext task) {
    BY_TASK.remove(task.taskAttemptId());
    long timeoutNanos = CollectiveSettings.timeout(runtime.settings()).toNanos();
    try {
      for (long start = System.nanoTime(); !failed; pause(task, start)) {
        Outcome outcome =
            runtime.ask(new Finish(gangAttempt, rank, System.nanoTime() - start > timeoutNanos));
        if (outcome.mayEnd) {
          return;
        } else if (outcome.failure != null) {
          awaitKillIfVictim(task);
          throw new IOException(outcome.failure);
        }
      }
    } catch (IOException e) {
      throw new CollectiveException(
          "Ending stage " + gangAttempt.stage() + ": " + e.getMessage(), e);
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
