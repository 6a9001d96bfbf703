package io.busbar.collectives.spark.internal.gang;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Schedules an application's gangs, on the driver. Of the gangs that still lack ranks, only that of
 * the earliest stage may hold slots, so no two can deadlock. Thread-safe.
 *
 * <p>It polls Spark's task scheduler ten times a second for tasks that have ended, because listener
 * events may be dropped. It uses events only to warn of a stage before any of its tasks runs.
 */
public final class GangScheduler extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(GangScheduler.class);

  /** The scheduler gets a stage soon after its event, or else it has ended already. */
  private static final long SUBMISSION_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final Executor NEXT_TICK =
      CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS, Runnable::run);

  /** Names one attempt of a gang, within one attempt of its stage. */
  public record GangAttempt(int stage, int attempt, int number) implements Serializable {}

  /**
   * The answer to a task that asks to join.
   *
   * @param shuffle if the stage must run again: the stage's output, which has been discarded
   */
  record Answer(Gang.Command command, int attemptNumber, int shuffle, String reason)
      implements Serializable {
    static Answer of(Gang.Command command, int attemptNumber) {
      return new Answer(command, attemptNumber, -1, "");
    }
  }

  private final SparkContext spark;
  private final Settings settings;
  private final SchedulerInternals scheduler;
  private final TreeMap<Long, GangStage> stages = new TreeMap<>();
  private boolean ticking;

  private GangScheduler(SparkContext spark) {
    this.spark = spark;
    settings = new Settings(spark.getConf());
    scheduler = new SchedulerInternals(spark);
  }

  public static GangScheduler of(BusbarDriverPlugin driver) {
    return driver.service(GangScheduler.class, () -> new GangScheduler(driver.spark()));
  }

  /** Returns why an attempt has failed, or null. */
  public synchronized @Nullable String failureOf(GangAttempt gangAttempt) {
    Gang gang = find(gangAttempt);
    return gang == null ? "the stage has ended." : gang.failureOf(gangAttempt.number);
  }

  /** Returns whether a stage's tasks hold their slots until more can start. */
  public synchronized boolean isForming(int stageId, int attempt) {
    GangStage stage = stages.get(keyOf(stageId, attempt));
    return stage != null && stage.forming() != null;
  }

  synchronized Answer join(GangMember.Join request) {
    GangStage stage = open(request.stage(), request.attempt());
    if (!stage.hasBeenScheduled() && !refresh(stage)) {
      stages.remove(keyOf(stage.id, stage.attempt));
    }
    if (!stage.hasBeenScheduled() || stage.hasEnded(request.task())) {
      return Answer.of(Gang.Command.YIELD, 0);
    }
    if (stage.failure != null) {
      return new Answer(
          stage.isCancelled ? Gang.Command.WAIT : Gang.Command.RERUN_STAGE,
          0,
          stage.shuffle(),
          stage.failure);
    }
    Gang gang = stage.gang != null ? stage.gang : new Gang(request.size());
    stage.gang = gang;
    boolean hasTurn = forming().stream().noneMatch(other -> isAhead(other, stage));
    Gang.Command command = gang.join(request.rank(), request.task(), hasTurn, request.mayYield());
    stage.hasLoneRank |= command == Gang.Command.RERUN_STAGE;
    return Answer.of(
        command == Gang.Command.RERUN_STAGE ? Gang.Command.WAIT : command, gang.attemptNumber());
  }

  /** Returns whether the rank may end. */
  synchronized boolean finish(GangAttempt gangAttempt, int rank, boolean atOnce) {
    Gang gang = find(gangAttempt);
    return gang != null && gang.finish(rank, gangAttempt.number, atOnce);
  }

  synchronized void fail(GangAttempt gangAttempt, String reason, boolean isOwnFault) {
    Gang gang = find(gangAttempt);
    if (gang != null) {
      gang.fail(gangAttempt.number, reason);
      if (isOwnFault) {
        gang.noteCause(gangAttempt.number);
      }
    }
  }

  /** Kills a task that has failed only because another did, and returns whether it was one. */
  synchronized boolean killIfVictim(GangAttempt gangAttempt, int rank, long task) {
    Gang gang = find(gangAttempt);
    boolean isVictim = gang != null && gang.isVictim(rank, gangAttempt.number);
    if (isVictim) {
      scheduler.kill(
          gangAttempt.stage,
          gangAttempt.attempt,
          task,
          "it runs again with its gang, since " + failureOf(gangAttempt));
    }
    return isVictim;
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo info = event.stageInfo();
    for (RDDInfo rdd : SchedulerInternals.rddsOf(info)) {
      if (rdd.name().equals(GangRDD.NAME) && info.numTasks() > 0) {
        open(info.stageId(), info.attemptNumber()).expectedRanks = rdd.numPartitions();
      }
    }
  }

  private GangStage open(int id, int attempt) {
    if (!ticking) {
      ticking = true;
      NEXT_TICK.execute(this::tick);
    }
    return stages.computeIfAbsent(keyOf(id, attempt), key -> new GangStage(id, attempt));
  }

  /** Returns whether the scheduler runs the stage now. */
  private boolean refresh(GangStage stage) {
    StageTasks tasks = scheduler.tasksOf(stage.id, stage.attempt);
    if (tasks != null) {
      stage.update(tasks);
    }
    return tasks != null;
  }

  private boolean hasEnded(GangStage stage) {
    return !refresh(stage)
        && (stage.hasBeenScheduled() || System.nanoTime() - stage.openedNanos > SUBMISSION_NANOS);
  }

  private synchronized void tick() {
    try {
      if (spark.isStopped()) {
        stages.clear();
        return;
      }
      stages.values().removeIf(this::hasEnded);
      stages.values().stream()
          .filter(stage -> stage.hasBeenScheduled() && stage.failure == null)
          .forEach(this::check);
      List<GangStage> forming = forming();
      scheduler.putFirst(forming.size() > 1 ? forming.get(0) : null);
    } catch (RuntimeException | LinkageError e) {
      BusbarDriverPlugin.fallbacksOf(spark)
          .warn(LOG, "Busbar cannot keep watch over its gangs: " + e);
    } finally {
      ticking = !stages.isEmpty();
      if (ticking) {
        NEXT_TICK.execute(this::tick);
      }
    }
  }

  /** A map stage that lacks ranks runs again as a whole. Any other that cannot run is cancelled. */
  private void check(GangStage stage) {
    String incomplete = stage.incompleteness();
    if (incomplete != null && stage.shuffle() != StageTasks.NO_SHUFFLE) {
      scheduler.discardOutput(stage.shuffle());
      stage.failure = "Stage " + stage.id + " runs again as a whole, because " + incomplete;
      return;
    }
    String reason =
        incomplete != null
            ? incomplete
            : stage.checkWait(
                SlotCapacity.of(spark, settings, stage.profile()), settings, System.nanoTime());
    if (reason != null) {
      stage.failure = reason;
      stage.isCancelled = true;
      spark.cancelStage(stage.id, "stage " + stage.id + " cannot run: " + reason);
    }
  }

  private List<GangStage> forming() {
    return stages.values().stream()
        .filter(stage -> stage.failure == null && stage.forming() != null)
        .toList();
  }

  private static boolean isAhead(GangStage other, GangStage stage) {
    return other.id < stage.id && other.profile() == stage.profile();
  }

  private @Nullable Gang find(GangAttempt gangAttempt) {
    GangStage stage = stages.get(keyOf(gangAttempt.stage, gangAttempt.attempt));
    return stage == null ? null : stage.gang;
  }

  private static long keyOf(int stage, int attempt) {
    return (long) stage << 32 | attempt;
  }
}
