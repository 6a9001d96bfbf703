package io.busbar.ml.internal.loop;

import io.busbar.collectives.CollectiveException;
import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a fit's stage on as many ranks as it can get, and again from a recent state if it fails. */
public final class FitStage {
  private static final Logger LOG = LoggerFactory.getLogger(FitStage.class);
  private static final int MAX_ATTEMPTS = 3;

  /** A fit's stage wants every slot, so concurrent fits take turns. */
  private static final Semaphore TURN = new Semaphore(1, true);

  private final String name;
  private final JavaSparkContext spark;
  private final Settings settings;
  private final Launcher launcher;
  private @Nullable Progress resumed;

  /** Makes the job of each attempt. */
  public interface Launcher {
    int mostRanks();

    /**
     * Rank 0 must call {@link Attempt#report} as it starts. The job's one value is the result, or a
     * {@link LeftToMllib}, as {@link Bytes}.
     */
    JavaFutureAction<List<byte[]>> start(int ranks, UUID attempt, @Nullable Progress resumed);

    /** Restores what a failed attempt may have lost. */
    void recover();
  }

  /** Says why the fit must go on without such a stage. */
  public static final class NoStage extends Exception {
    private static final long serialVersionUID = 1;

    NoStage(String why) {
      super(why);
    }
  }

  public FitStage(String name, JavaSparkContext spark, Launcher launcher) {
    this.name = name;
    this.spark = spark;
    this.launcher = launcher;
    settings = new Settings(spark.getConf());
  }

  public static void requirePlugin(JavaSparkContext spark) throws NoStage {
    if (!new Settings(spark.getConf()).hasPlugin()) {
      throw new NoStage("Busbar is not on; add: spark.plugins " + Settings.PLUGIN_CLASS);
    }
  }

  /** Returns rank 0's result. */
  public Object run() throws NoStage {
    requirePlugin(spark);
    try {
      return takeTurn();
    } catch (InterruptedException | SparkException e) {
      Platform.throwException(e); // Unwrapped, as from MLlib's own fit.
      throw new AssertionError(e);
    }
  }

  /** Returns how far the failed attempts have got. */
  @Nullable Progress resumed() {
    return resumed;
  }

  private Object takeTurn() throws NoStage, InterruptedException, SparkException {
    if (!TURN.tryAcquire(settings.collectivesTimeout().toMillis(), TimeUnit.MILLISECONDS)) {
      throw new NoStage("other fits kept the slots for " + Settings.COLLECTIVES_TIMEOUT.key());
    }
    try {
      for (int failures = 1; ; failures++) {
        try {
          return attempt();
        } catch (FitJob.Failed failure) {
          if (failures == MAX_ATTEMPTS) {
            throw new NoStage("its stage failed " + failures + " times");
          }
          LOG.warn(
              "{} resumes after step {}: {}",
              name,
              resumed == null ? 0 : resumed.steps(),
              failure.getMessage());
          launcher.recover();
        }
      }
    } finally {
      TURN.release();
    }
  }

  /** Asks for every slot, and then for fewer as long as other jobs keep some. */
  private Object attempt() throws NoStage, InterruptedException, SparkException, FitJob.Failed {
    int ranks = Math.min(slots(), launcher.mostRanks());
    if (ranks == 0) {
      throw new NoStage("the cluster has no executor now");
    }
    while (ranks > 0) {
      try {
        return attempt(ranks);
      } catch (FitJob.Crowded crowded) {
        int free = slots() - crowded.busySlots;
        ranks = free < ranks ? free : ranks / 2;
      }
    }
    throw new NoStage("other jobs kept the slots for " + Settings.SLOT_TIMEOUT.key());
  }

  private int slots() {
    SparkContext context = spark.sc();
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  private Object attempt(int ranks)
      throws NoStage, FitJob.Crowded, InterruptedException, SparkException, FitJob.Failed {
    try (Attempt attempt = Attempt.open(resumed)) {
      JavaFutureAction<List<byte[]>> job = launcher.start(ranks, attempt.id, resumed);
      try {
        Object result = Bytes.read(new FitJob(spark, job, attempt).await(settings));
        if (result instanceof LeftToMllib reason) {
          throw reason;
        } else if (result instanceof LinkageError reason) {
          throw reason;
        }
        LOG.info("{} trained on {} ranks.", name, ranks);
        return result;
      } finally {
        job.cancel(true);
        resumed = attempt.latest();
      }
    } catch (CollectiveException executorsLeft) {
      throw new NoStage("the cluster lost slots");
    }
  }
}
