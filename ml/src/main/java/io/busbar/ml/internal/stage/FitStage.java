package io.busbar.ml.internal.stage;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a fit's barrier stage from the driver, on as many ranks as it can get. If the stage fails,
 * this reruns it from the last reported progress. If it pauses for other jobs, this reruns it from
 * its checkpoint.
 */
public final class FitStage {
  private static final Logger LOG = LoggerFactory.getLogger(FitStage.class);
  private static final int MAX_FAILURES = 3;

  private final String name;
  private final JavaSparkContext spark;
  private final Settings settings;
  private final int maxRanks;
  private final Launcher launcher;
  private final SlotSharing sharing;
  private @Nullable FitProgress resumed;

  /** The RDD whose blocks hold the last attempt's checkpoint, if that attempt paused. */
  private @Nullable JavaRDD<?> checkpoint;

  /** Starts the Spark job of each attempt. */
  public interface Launcher {
    int maxUsefulRanks();

    /**
     * Rank 0 must call {@link FitAttempt#report} when it starts. The job must return one value,
     * serialized by {@link JavaSerialization}: the result, a {@link FallbackToMllib} or a {@link
     * FitPaused}.
     */
    JavaFutureAction<List<byte[]>> start(int ranks, FitAttemptInfo attempt);

    /** Recomputes any input that a failed attempt may have lost. */
    void recover();
  }

  /** No barrier stage can run, so the fit must go on without one. The message says why. */
  public static final class StageUnavailable extends Exception {
    private static final long serialVersionUID = 1;

    public StageUnavailable(String why) {
      super(why);
    }
  }

  /** {@code name} is the estimator's uid. */
  public FitStage(String name, JavaSparkContext spark, int maxRanks, Launcher launcher) {
    this.maxRanks = maxRanks;
    sharing = new SlotSharing(name);
    this.name = name;
    this.spark = spark;
    this.launcher = launcher;
    settings = new Settings(spark.getConf());
  }

  public static void requirePlugin(JavaSparkContext spark) throws StageUnavailable {
    if (!new Settings(spark.getConf()).hasPlugin()) {
      throw new StageUnavailable("Busbar is not on; add: spark.plugins " + Settings.PLUGIN_CLASS);
    }
  }

  /** Returns rank 0's result. */
  public Object run() throws StageUnavailable {
    requirePlugin(spark);
    try {
      return runToTheEnd();
    } catch (InterruptedException | SparkException e) {
      Platform.throwException(e); // Unwrapped, as from MLlib's own fit.
      throw new AssertionError(e);
    } finally {
      replaceCheckpoint(null);
    }
  }

  /** Returns the progress that the attempts so far have reported, or null. */
  public @Nullable FitProgress resumed() {
    return resumed;
  }

  private Object runToTheEnd() throws StageUnavailable, InterruptedException, SparkException {
    for (int failures = 0; ; ) {
      if (!FitLock.acquire(name, CollectiveSettings.timeout(settings))) {
        throw new StageUnavailable(
            "other fits kept the slots for " + CollectiveSettings.TIMEOUT.key());
      }
      try {
        Object result = attempt();
        if (!(result instanceof FitPaused)) {
          return result;
        }
      } catch (FitJob.Failed failure) {
        if (++failures == MAX_FAILURES) {
          throw new StageUnavailable("its stage failed " + failures + " times");
        }
        LOG.warn(
            "{} resumes after step {}: {}",
            name,
            resumed == null ? 0 : resumed.steps(),
            failure.getMessage());
        replaceCheckpoint(null); // Recomputed rows may differ from those it was made of.
        launcher.recover();
      } finally {
        FitLock.release();
      }
    }
  }

  /**
   * Runs one attempt. It asks for every slot, or after a pause for the fit's share, and then for
   * fewer as long as other jobs keep some. A fit that has paused waits for at least one slot, as a
   * stock job would.
   */
  private Object attempt()
      throws StageUnavailable, InterruptedException, SparkException, FitJob.Failed {
    boolean hasPaused = checkpoint != null;
    SlotSharing.ClusterLoad load = loadWith(hasPaused ? ActiveStage.allOf(spark.sc()) : List.of());
    int ranks = hasPaused ? sharing.ranksAfterPause(load) : load.wanted();
    if (ranks == 0) {
      throw new StageUnavailable("the cluster has no executor now");
    }
    long deadline = System.nanoTime() + CollectiveSettings.timeout(settings).toNanos();
    while (ranks > 0) {
      try {
        return attempt(ranks);
      } catch (FitJob.SlotsBusy busy) {
        int free = slots() - busy.busySlots;
        int fewest = hasPaused && System.nanoTime() - deadline < 0 ? 1 : 0;
        ranks = Math.max(fewest, free < ranks ? free : ranks / 2);
      }
    }
    throw new StageUnavailable(
        "other jobs kept the slots for "
            + (hasPaused ? CollectiveSettings.TIMEOUT : CollectiveSettings.SLOT_TIMEOUT).key());
  }

  private SlotSharing.ClusterLoad loadWith(List<ActiveStage> others) {
    int slots = slots();
    int wanted = Math.min(slots, Math.min(maxRanks, launcher.maxUsefulRanks()));
    return new SlotSharing.ClusterLoad(slots, wanted, others, FitLock.isAwaitedByAnother(name));
  }

  private int slots() {
    SparkContext context = spark.sc();
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  private Object attempt(int ranks)
      throws StageUnavailable,
          FitJob.SlotsBusy,
          InterruptedException,
          SparkException,
          FitJob.Failed {
    JavaRDD<?> next = spark.emptyRDD();
    try (FitAttempt attempt = FitAttempt.open(resumed)) {
      long start = System.nanoTime();
      JavaFutureAction<List<byte[]>> job = launch(ranks, attempt, next);
      long launchNanos = System.nanoTime() - start;
      sharing.notRunningAt(start + launchNanos);
      try {
        var running = new FitJob(spark, job, attempt);
        Object result =
            JavaSerialization.read(
                running.await(
                    settings, others -> updatePauseRequest(attempt, ranks, launchNanos, others)));
        if (result instanceof FallbackToMllib reason) {
          throw reason;
        } else if (result instanceof LinkageError reason) {
          throw reason;
        } else if (result instanceof FitPaused) {
          LOG.info("{} has paused on {} ranks, to share the slots anew.", name, ranks);
          replaceCheckpoint(next);
        } else {
          LOG.info("{} trained on {} ranks.", name, ranks);
        }
        return result;
      } finally {
        job.cancel(true);
        resumed = attempt.latest();
        if (!next.equals(checkpoint) && attempt.hasBeenAskedToPause()) {
          drop(next);
        }
      }
    } catch (CollectiveException executorsLeft) {
      throw new StageUnavailable("the cluster lost slots");
    }
  }

  private JavaFutureAction<List<byte[]>> launch(int ranks, FitAttempt attempt, JavaRDD<?> next) {
    int last = checkpoint == null ? BlockCheckpoints.NO_RDD : checkpoint.id();
    spark.setLocalProperty(FitJob.ATTEMPT, attempt.id.toString());
    try {
      return launcher.start(ranks, new FitAttemptInfo(attempt.id, resumed, last, next.id()));
    } finally {
      spark.setLocalProperty(FitJob.ATTEMPT, null);
    }
  }

  private void updatePauseRequest(
      FitAttempt attempt, int ranks, long launchNanos, List<ActiveStage> others) {
    if (!attempt.hasStarted()) {
      sharing.notRunningAt(System.nanoTime());
      return;
    }
    long startUpNanos = attempt.startUpNanos() < 0 ? -1 : launchNanos + attempt.startUpNanos();
    SlotSharing.Decision decision =
        sharing.decide(loadWith(others), ranks, startUpNanos, System.nanoTime());
    attempt.setPausing(decision != SlotSharing.Decision.CONTINUE);
  }

  private void replaceCheckpoint(@Nullable JavaRDD<?> next) {
    if (checkpoint != null) {
      drop(checkpoint);
    }
    checkpoint = next;
  }

  private void drop(JavaRDD<?> blocks) {
    if (!spark.sc().isStopped()) {
      blocks.unpersist(false);
    }
  }
}
