package io.busbar.ml.internal.loop;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Decides when a fit pauses, and on how many ranks it goes on. While other jobs want slots it keeps
 * at most half, and it takes the rest again once they have been free for a while. A pause costs as
 * much as the fit's start-up, so all waits that do not hold a user up are multiples of that. Not
 * thread-safe.
 */
final class SlotSharing {
  /** Why a fit should pause, if it should. */
  enum Verdict {
    GO_ON,
    MAKE_ROOM,
    LET_ANOTHER_FIT_RUN,
    TAKE_MORE_SLOTS
  }

  /**
   * The cluster, as one fit sees it.
   *
   * @param wanted the ranks that the fit would take if it were alone
   * @param others the stages of other jobs
   * @param anotherFitWaits whether a fit of another estimator waits for its turn
   */
  record Load(int slots, int wanted, List<ActiveStage> others, boolean anotherFitWaits) {
    int busy() {
      return others.stream().mapToInt(ActiveStage::running).sum();
    }

    int half() {
      return Math.max(1, slots / 2);
    }
  }

  private static final long JOB_PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** A tuning ends no sooner if its own jobs interrupt its fits. */
  private static final long TUNING_PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(1);

  private static final long MIN_TURN_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final int START_UPS_PER_TURN = 20;
  private static final long MIN_QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int MAX_QUIET_START_UPS = 32;

  private final String estimator;
  private Map<Integer, Long> blockedSince = Map.of();
  private long startNanos;
  private long crowdedNanos;
  private Verdict last = Verdict.GO_ON;

  /** It doubles with each pause for other jobs, so a busy cluster sees few. */
  private int quietStartUps = 2;

  SlotSharing(String estimator) {
    this.estimator = estimator;
  }

  /** Takes the end of a pause, and returns the ranks to ask for. */
  int ranksAfterPause(Load load) {
    if (last == Verdict.MAKE_ROOM) {
      quietStartUps = Math.min(MAX_QUIET_START_UPS, 2 * quietStartUps);
    }
    boolean shares =
        last == Verdict.MAKE_ROOM || load.others.stream().anyMatch(stage -> !isOfOwnTuning(stage));
    last = Verdict.GO_ON;
    return shares ? Math.min(load.wanted, load.half()) : load.wanted;
  }

  /** Call it for as long as the ranks have yet to start. */
  void notRunningAt(long nowNanos) {
    startNanos = nowNanos;
    crowdedNanos = nowNanos;
    blockedSince = Map.of();
  }

  /** Takes the time that the ranks took to their first step's end, or -1 until then. */
  Verdict judge(Load load, int ranks, long startUpNanos, long nowNanos) {
    int free = load.slots - ranks - load.busy();
    if (!hasUseFor(load, ranks, free)) {
      crowdedNanos = nowNanos;
    }
    Verdict verdict = Verdict.GO_ON;
    if (blocksAJob(load, ranks, free, nowNanos)) {
      verdict = Verdict.MAKE_ROOM;
    } else if (startUpNanos < 0) {
      crowdedNanos = nowNanos;
    } else if (load.anotherFitWaits
        && nowNanos - startNanos > Math.max(MIN_TURN_NANOS, START_UPS_PER_TURN * startUpNanos)) {
      verdict = Verdict.LET_ANOTHER_FIT_RUN;
    } else if (nowNanos - crowdedNanos > Math.max(MIN_QUIET_NANOS, quietStartUps * startUpNanos)) {
      verdict = Verdict.TAKE_MORE_SLOTS;
    }
    // Once the ranks have heard of a pause, its reason goes away before their stage has ended.
    last = verdict == Verdict.GO_ON ? last : verdict;
    return verdict;
  }

  private boolean blocksAJob(Load load, int ranks, int free, long nowNanos) {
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
            nowNanos - first >= (isOfOwnTuning(stage) ? TUNING_PATIENCE_NANOS : JOB_PATIENCE_NANOS);
      }
    }
    blockedSince = since;
    return isOverdue;
  }

  /** Returns whether enough slots are free to be worth a pause. */
  private static boolean hasUseFor(Load load, int ranks, int free) {
    int target = load.others.isEmpty() ? load.wanted : Math.min(load.wanted, load.half());
    return target <= ranks + free && target > ranks + ranks / 4;
  }

  private boolean isOfOwnTuning(ActiveStage stage) {
    return FittingThreads.hasFitted(stage.properties(), estimator);
  }
}
