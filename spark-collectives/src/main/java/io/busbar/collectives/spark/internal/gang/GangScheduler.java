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
 * An application's gangs, on the driver. Of those that lack ranks, only the one of the earliest
 * stage may hold slots, so no two wait for each other. It reads tasks' fates from the scheduler,
 * ten times a second. An event only lets it warn of a stage before any task runs. Thread-safe.
 */
public final class GangScheduler extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(GangScheduler.class);

  /** The scheduler gets a stage soon after its event, or else it has ended already. */
  private static final long SUBMISSION_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final Executor NEXT_TICK =
      CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS, Runnable::run);

  /** Names one try of a gang. */
  public record Try(int stage, int attempt, int number) implements Serializable {}

  /**
   * The answer to a task that asks for a seat.
   *
   * @param shuffle for a rank that is alone: the stage's output, which has been discarded
   */
  record Answer(Gang.Order order, int tryNumber, int shuffle, String reason)
      implements Serializable {
    static Answer of(Gang.Order order, int tryNumber) {
      return new Answer(order, tryNumber, -1, "");
    }
  }

  private final SparkContext spark;
  private final Settings settings;
  private final SchedulerInternals scheduling;
  private final TreeMap<Long, GangStage> stages = new TreeMap<>();
  private boolean ticking;

  private GangScheduler(SparkContext spark) {
    this.spark = spark;
    settings = new Settings(spark.getConf());
    scheduling = new SchedulerInternals(spark);
  }

  public static GangScheduler of(BusbarDriverPlugin driver) {
    return driver.service(GangScheduler.class, () -> new GangScheduler(driver.spark()));
  }

  /** Returns why a try has failed, or null. */
  public synchronized @Nullable String failureOf(Try gangTry) {
    Gang gang = find(gangTry);
    return gang == null ? "the stage has ended." : gang.failureOf(gangTry.number);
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
      return Answer.of(Gang.Order.YIELD, 0);
    }
    if (stage.failure != null) {
      return new Answer(
          stage.isCancelled ? Gang.Order.WAIT : Gang.Order.ALONE,
          0,
          stage.shuffle(),
          stage.failure);
    }
    Gang gang = stage.gang != null ? stage.gang : new Gang(request.size());
    stage.gang = gang;
    boolean hasTurn = forming().stream().noneMatch(rival -> isAhead(rival, stage));
    Gang.Order order = gang.join(request.rank(), request.task(), hasTurn, request.mayYield());
    stage.hasLoneRank |= order == Gang.Order.ALONE;
    return Answer.of(order == Gang.Order.ALONE ? Gang.Order.WAIT : order, gang.tryNumber());
  }

  /** Returns whether the rank may end. */
  synchronized boolean finish(Try gangTry, int rank, boolean atOnce) {
    Gang gang = find(gangTry);
    return gang != null && gang.finish(rank, gangTry.number, atOnce);
  }

  synchronized void fail(Try gangTry, String reason, boolean isOwnFault) {
    Gang gang = find(gangTry);
    if (gang != null) {
      gang.fail(gangTry.number, reason);
      if (isOwnFault) {
        gang.noteCause(gangTry.number);
      }
    }
  }

  /** Kills a task that has failed only because another did, and returns whether it was one. */
  synchronized boolean excuse(Try gangTry, int rank, long task) {
    Gang gang = find(gangTry);
    boolean isVictim = gang != null && gang.isVictim(rank, gangTry.number);
    if (isVictim) {
      scheduling.kill(
          gangTry.stage,
          gangTry.attempt,
          task,
          "it runs again with its gang, since " + failureOf(gangTry));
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
    StageTasks tasks = scheduling.tasksOf(stage.id, stage.attempt);
    if (tasks != null) {
      stage.see(tasks);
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
          .forEach(this::judge);
      List<GangStage> forming = forming();
      scheduling.putFirst(forming.size() > 1 ? forming.get(0) : null);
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
  private void judge(GangStage stage) {
    String incomplete = stage.incompleteness();
    if (incomplete != null && stage.shuffle() != StageTasks.NO_SHUFFLE) {
      scheduling.discardOutput(stage.shuffle());
      stage.failure = "Stage " + stage.id + " runs again as a whole, because " + incomplete;
      return;
    }
    String reason =
        incomplete != null
            ? incomplete
            : stage.judgeWait(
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

  private static boolean isAhead(GangStage rival, GangStage stage) {
    return rival.id < stage.id && rival.profile() == stage.profile();
  }

  private @Nullable Gang find(Try gangTry) {
    GangStage stage = stages.get(keyOf(gangTry.stage, gangTry.attempt));
    return stage == null ? null : stage.gang;
  }

  private static long keyOf(int stage, int attempt) {
    return (long) stage << 32 | attempt;
  }
}
