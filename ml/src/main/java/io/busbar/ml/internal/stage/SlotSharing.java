package io.busbar.ml.internal.stage;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * The policy that decides when a fit pauses, and on how many ranks it continues. While other jobs
 * want slots, the fit keeps at most half. It takes the rest again once they have been free for a
 * while. A pause costs about one start-up of the fit, so every delay that keeps no user waiting is
 * a multiple of the start-up time. Not thread-safe.
 */
final class SlotSharing {
  /** Whether a fit should pause, and why. */
  enum Decision {
    CONTINUE,
    RELEASE_SLOTS,
    LET_ANOTHER_FIT_RUN,
    TAKE_MORE_SLOTS
  }

  /**
   * The cluster, as one fit sees it.
   *
   * @param wanted how many ranks the fit would take if it were alone
   * @param others the stages of other jobs
   * @param anotherFitWaits whether a fit of another estimator waits for the {@link FitLock}
   */
  record ClusterLoad(int slots, int wanted, List<ActiveStage> others, boolean anotherFitWaits) {
    int busy() {
      return others.stream().mapToInt(ActiveStage::running).sum();
    }

    int half() {
      return Math.max(1, slots / 2);
    }
  }

  private static final long MAX_JOB_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /**
   * A hyperparameter search ends no sooner if its own jobs interrupt its fits, so those wait
   * longer.
   */
  private static final long MAX_TUNING_JOB_WAIT_NANOS = TimeUnit.MINUTES.toNanos(1);

  private static final long MIN_TURN_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final int START_UPS_PER_TURN = 20;
  private static final long MIN_QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int MAX_QUIET_START_UPS = 32;

  private final String estimator;
  private Map<Integer, Long> blockedSince = Map.of();
  private long startNanos;
  private long lastBusyNanos;
  private Decision last = Decision.CONTINUE;

  /**
   * For how many start-up times slots must be free before the fit takes them. It doubles with each
   * pause for other jobs, so that a fit on a busy cluster seldom pauses.
   */
  private int quietStartUps = 2;

  SlotSharing(String estimator) {
    this.estimator = estimator;
  }

  /** Records that a pause has ended, and returns how many ranks to ask for. */
  int ranksAfterPause(ClusterLoad load) {
    if (last == Decision.RELEASE_SLOTS) {
      quietStartUps = Math.min(MAX_QUIET_START_UPS, 2 * quietStartUps);
    }
    boolean shares =
        last == Decision.RELEASE_SLOTS
            || load.others.stream().anyMatch(stage -> !isOfOwnTuning(stage));
    last = Decision.CONTINUE;
    return shares ? Math.min(load.wanted, load.half()) : load.wanted;
  }

  /** Restarts the timers. Call it repeatedly until the ranks have started. */
  void notRunningAt(long nowNanos) {
    startNanos = nowNanos;
    lastBusyNanos = nowNanos;
    blockedSince = Map.of();
  }

  /**
   * {@code startUpNanos} is the time that the stage took to finish its first step, or -1 until it
   * has.
   */
  Decision decide(ClusterLoad load, int ranks, long startUpNanos, long nowNanos) {
    int free = load.slots - ranks - load.busy();
    if (!canGrow(load, ranks, free)) {
      lastBusyNanos = nowNanos;
    }
    Decision decision = Decision.CONTINUE;
    if (blocksAJob(load, ranks, free, nowNanos)) {
      decision = Decision.RELEASE_SLOTS;
    } else if (startUpNanos < 0) {
      lastBusyNanos = nowNanos;
    } else if (load.anotherFitWaits
        && nowNanos - startNanos > Math.max(MIN_TURN_NANOS, START_UPS_PER_TURN * startUpNanos)) {
      decision = Decision.LET_ANOTHER_FIT_RUN;
    } else if (nowNanos - lastBusyNanos > Math.max(MIN_QUIET_NANOS, quietStartUps * startUpNanos)) {
      decision = Decision.TAKE_MORE_SLOTS;
    }
    // Remember the last reason to pause: it may disappear before the paused stage has ended.
    last = decision == Decision.CONTINUE ? last : decision;
    return decision;
  }

  private boolean blocksAJob(ClusterLoad load, int ranks, int free, long nowNanos) {
    Map<Integer, Long> since = new HashMap<>();
    boolean isOverdue = false;
    for (ActiveStage stage : load.others) {
      boolean wouldGain =
          stage.startsTogether()
              ? stage.pending() > free && stage.pending() <= free + ranks
              : stage.pending() > 0 && free <= 0 && (ranks > load.half() || load.busy() == 0);
      if (wouldGain) {
        long first = blockedSince.getOrDefault(stage.id(), nowNanos);
        since.put(stage.id(), first);
        isOverdue |=
            nowNanos - first
                >= (isOfOwnTuning(stage) ? MAX_TUNING_JOB_WAIT_NANOS : MAX_JOB_WAIT_NANOS);
      }
    }
    blockedSince = since;
    return isOverdue;
  }

  /** Returns whether enough slots are free to be worth a pause. */
  private static boolean canGrow(ClusterLoad load, int ranks, int free) {
    int target = load.others.isEmpty() ? load.wanted : Math.min(load.wanted, load.half());
    return target <= ranks + free && target > ranks + ranks / 4;
  }

  private boolean isOfOwnTuning(ActiveStage stage) {
    return FittingThreads.hasFitted(stage.properties(), estimator);
  }
}
