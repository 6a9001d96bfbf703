package io.busbar.collectives.spark.internal.gang;

import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.Settings;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One attempt of a stage that is a gang, and how long it may wait for slots. Not thread-safe. */
final class GangStage {
  private static final Logger LOG = LoggerFactory.getLogger(GangStage.class);
  private static final long FIRST_WARNING_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long WARNING_NANOS = TimeUnit.MINUTES.toNanos(1);

  final int id;
  final int attempt;

  /** Null until a task asks to join. */
  @Nullable Gang gang;

  /** As last seen. Null while the scheduler has yet to get the stage. */
  private @Nullable StageTasks tasks;

  /** The ranks that it is known to need, until a task starts and can tell for itself. */
  int expectedRanks;

  final long openedNanos = System.nanoTime();

  /** Whether a task has asked for a rank that cannot be run again. */
  boolean hasLoneRank;

  /** Why this attempt has been given up, or null. */
  @Nullable String failure;

  /** Whether its job has been cancelled for that, so that no other attempt follows. */
  boolean isCancelled;

  private boolean waits;
  private long waitStartNanos;
  private long lastGrowthNanos;
  private long nextWarningNanos;
  private int knownSlots;

  GangStage(int id, int attempt) {
    this.id = id;
    this.attempt = attempt;
  }

  /**
   * Tells the gang of the tasks that have ended, or have lost their output, since the last call.
   */
  void update(StageTasks now) {
    Map<Long, Optional<String>> known = tasks == null ? Map.of() : tasks.ended();
    tasks = now;
    expectedRanks = now.anyHasStarted() ? 0 : expectedRanks;
    now.ended()
        .forEach(
            (task, taskFailure) -> {
              if (gang != null && !taskFailure.equals(known.get(task))) {
                gang.ended(task, taskFailure.orElse(null));
              }
            });
  }

  boolean hasBeenScheduled() {
    return tasks != null;
  }

  /** A task on an executor that was given up for lost may still ask to join. */
  boolean hasEnded(long task) {
    return tasks != null && tasks.ended().containsKey(task);
  }

  int profile() {
    return tasks == null ? 0 : tasks.profile();
  }

  int shuffle() {
    return tasks == null ? StageTasks.NO_SHUFFLE : tasks.shuffle();
  }

  /** Returns the gang if it lacks ranks, or null. */
  @Nullable Gang forming() {
    return gang != null && gang.isForming() ? gang : null;
  }

  /** Returns why some ranks would have to run without the others, or null. */
  @Nullable String incompleteness() {
    Gang gang = forming();
    int tasksLeft = tasks == null ? Integer.MAX_VALUE : tasks.left();
    if (hasLoneRank) {
      return "the result of a rank was lost after all had finished, and no rank can run alone.";
    }
    if (gang == null || tasksLeft >= gang.size()) {
      return null;
    }
    return "only "
        + tasksLeft
        + " of its "
        + gang.size()
        + " ranks are to run, but they can only run together.";
  }

  /** Returns why the wait for slots must end, or null. It warns of one that goes on. */
  @Nullable String checkWait(SlotCapacity capacity, Settings settings, long nowNanos) {
    Gang gang = forming();
    int ranks = gang != null ? gang.size() : expectedRanks;
    if (ranks == 0) {
      waits = false;
      return null;
    }
    int slots = capacity.slots();
    if (!waits) {
      waits = true;
      waitStartNanos = nowNanos;
      lastGrowthNanos = nowNanos;
      nextWarningNanos = nowNanos + FIRST_WARNING_NANOS;
    }
    lastGrowthNanos = slots > knownSlots || slots >= ranks ? nowNanos : lastGrowthNanos;
    knownSlots = slots;
    String need = "it needs a slot for each of its " + ranks + " ranks, but ";
    if (slots < ranks && capacity.limit() < ranks) {
      return need
          + "the cluster may grow to only "
          + capacity.limit()
          + ". Repartition the RDD to at most "
          + capacity.limit()
          + " partitions, or raise "
          + capacity.limitingSetting()
          + ".";
    }
    String state =
        need
            + (slots < ranks
                ? "the cluster has " + slots + ", so it waits for executors"
                : "holds " + (gang == null ? 0 : gang.joined()) + ", so it waits for other tasks");
    if (hasPassed(CollectiveSettings.growthTimeout(settings), lastGrowthNanos, nowNanos)) {
      return overdue(state, capacity, CollectiveSettings.SLOT_TIMEOUT.key());
    }
    if (hasPassed(CollectiveSettings.timeout(settings), waitStartNanos, nowNanos)) {
      return overdue(state, capacity, CollectiveSettings.TIMEOUT.key());
    }
    if (nowNanos - nextWarningNanos >= 0) {
      nextWarningNanos = nowNanos + WARNING_NANOS;
      LOG.warn("Stage {} has not started: {}.{}", id, state, capacity.advice());
    }
    return null;
  }

  private static boolean hasPassed(Duration timeout, long sinceNanos, long nowNanos) {
    return nowNanos - sinceNanos >= timeout.toNanos();
  }

  private static String overdue(String state, SlotCapacity capacity, String setting) {
    return state
        + ", and has done so for too long. Use fewer ranks, or raise "
        + setting
        + "."
        + capacity.advice();
  }
}
