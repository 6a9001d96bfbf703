package io.busbar.collectives.internal.spark.gang;

import io.busbar.plugin.internal.DriverSide;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.spark.Resubmitted$;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An application's gangs, on the driver. Of those that lack ranks, only the one of the earliest
 * stage may hold slots, so no two wait for each other. Thread-safe.
 */
public final class Gangs extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(Gangs.class);
  private static final int REMEMBERED_ATTEMPTS = 1024;
  private static final Executor NEXT_TICK =
      CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS, Runnable::run);

  /** Names one try of a gang. */
  public record Try(int stage, int attempt, int rdd, int number) implements Serializable {}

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
  private final Scheduling scheduling;
  private final TreeMap<Long, GangStage> stages = new TreeMap<>();
  private final Set<Long> completed = new LinkedHashSet<>();
  private boolean ticking;

  private Gangs(SparkContext spark) {
    this.spark = spark;
    settings = new Settings(spark.getConf());
    scheduling = new Scheduling(spark);
  }

  public static Gangs of(DriverSide driver) {
    return driver.service(Gangs.class, () -> new Gangs(driver.spark()));
  }

  /** Returns why a try has failed, or null. */
  public synchronized @Nullable String failureOf(Try gangTry) {
    Gang gang = find(gangTry);
    return gang == null ? "the stage has ended." : gang.failureOf(gangTry.number);
  }

  synchronized Answer join(Seat.Join request) {
    GangStage stage = open(request.stage(), request.attempt());
    if (stage == null || stage.endedTasks.contains(request.task())) {
      return Answer.of(Gang.Order.YIELD, 0);
    }
    if (stage.failure != null) {
      int shuffle = shuffleOf(stage);
      return new Answer(
          shuffle < 0 ? Gang.Order.WAIT : Gang.Order.ALONE, 0, shuffle, stage.failure);
    }
    Gang gang = stage.gangs.computeIfAbsent(request.rdd(), rdd -> new Gang(request.size()));
    boolean hasTurn = forming().stream().noneMatch(rival -> isAhead(rival, stage));
    Gang.Order order =
        gang.join(request.rank(), request.task(), request.partition(), hasTurn, request.mayYield());
    stage.hasLoneRank |= order == Gang.Order.ALONE;
    return Answer.of(order == Gang.Order.ALONE ? Gang.Order.WAIT : order, gang.tryNumber());
  }

  /** Returns whether the rank may end. */
  synchronized boolean finish(Try gangTry, int rank, boolean atOnce) {
    Gang gang = find(gangTry);
    return gang != null && gang.finish(rank, gangTry.number, atOnce);
  }

  synchronized void fail(Try gangTry, String reason) {
    Gang gang = find(gangTry);
    if (gang != null) {
      gang.fail(gangTry.number, reason);
    }
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo info = event.stageInfo();
    List<RDDInfo> rdds = Scheduling.rddsOf(info);
    RDDInfo last =
        rdds.stream()
            .filter(rdd -> rdd.name().equals(GangRDD.NAME))
            .max(Comparator.comparingInt(RDDInfo::id))
            .orElse(null);
    GangStage stage = last == null ? null : open(info.stageId(), info.attemptNumber());
    if (last != null && stage != null) {
      stage.info = info;
      stage.expectedRanks = info.numTasks() == 0 ? 0 : last.numPartitions();
    }
  }

  @Override
  public synchronized void onTaskStart(SparkListenerTaskStart event) {
    GangStage stage = stages.get(keyOf(event.stageId(), event.stageAttemptId()));
    if (stage != null) {
      stage.expectedRanks = 0;
    }
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd event) {
    GangStage stage = stages.get(keyOf(event.stageId(), event.stageAttemptId()));
    if (stage != null) {
      stage.taskEnded(
          event.taskInfo().taskId(),
          event.taskInfo().index(),
          event.reason() instanceof TaskFailedReason reason
              ? reason.toErrorString().lines().findFirst().orElse("")
              : null,
          event.reason() instanceof Resubmitted$);
    }
  }

  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted event) {
    long key = keyOf(event.stageInfo().stageId(), event.stageInfo().attemptNumber());
    if (stages.remove(key) != null) {
      completed.add(key);
    }
    if (completed.size() > REMEMBERED_ATTEMPTS) {
      completed.remove(completed.iterator().next());
    }
  }

  private @Nullable GangStage open(int id, int attempt) {
    if (completed.contains(keyOf(id, attempt))) {
      return null;
    }
    if (!ticking) {
      ticking = true;
      NEXT_TICK.execute(this::tick);
    }
    return stages.computeIfAbsent(keyOf(id, attempt), key -> new GangStage(id, attempt));
  }

  private synchronized void tick() {
    try {
      if (spark.isStopped()) {
        stages.clear();
        return;
      }
      stages.values().stream().filter(stage -> stage.failure == null).forEach(this::judge);
      List<GangStage> forming = forming();
      scheduling.putFirst(forming.size() > 1 ? forming.get(0) : null);
    } catch (RuntimeException | LinkageError e) {
      DriverSide.fallbacksOf(spark).warn(LOG, "Busbar cannot keep watch over its gangs: " + e);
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
    if (incomplete != null && shuffleOf(stage) >= 0) {
      scheduling.discardOutput(shuffleOf(stage));
      stage.failure = "Stage " + stage.id + " runs again as a whole, because " + incomplete;
      return;
    }
    String reason =
        incomplete != null
            ? incomplete
            : stage.judgeWait(
                Capacity.of(spark, settings, profileOf(stage)), settings, System.nanoTime());
    if (reason != null) {
      stage.failure = reason;
      stage.info = null; // So that its tasks wait to be killed, and do not ask for another attempt.
      spark.cancelStage(stage.id, "stage " + stage.id + " cannot run: " + reason);
    }
  }

  private List<GangStage> forming() {
    return stages.values().stream()
        .filter(stage -> stage.failure == null && stage.forming() != null)
        .toList();
  }

  private static boolean isAhead(GangStage rival, GangStage stage) {
    return rival.id < stage.id && profileOf(rival) == profileOf(stage);
  }

  private @Nullable Gang find(Try gangTry) {
    GangStage stage = stages.get(keyOf(gangTry.stage, gangTry.attempt));
    return stage == null ? null : stage.gangs.get(gangTry.rdd);
  }

  private static int profileOf(GangStage stage) {
    return stage.info == null ? 0 : stage.info.resourceProfileId();
  }

  private static int shuffleOf(GangStage stage) {
    return stage.info == null || stage.info.shuffleDepId().isEmpty()
        ? -1
        : (Integer) stage.info.shuffleDepId().get();
  }

  private static long keyOf(int stage, int attempt) {
    return (long) stage << 32 | attempt;
  }
}
