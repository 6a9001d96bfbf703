package io.busbar.ml.internal.stage;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;

/** The Spark job of one attempt of a fit. The driver polls it until it ends. */
record FitJob(JavaSparkContext spark, JavaFutureAction<List<byte[]>> job, FitAttempt attempt) {
  /** The local property that marks a fit's own jobs, with the id of their attempt. */
  static final String ATTEMPT = "busbar.ml.attempt";

  private static final long POLL_MS = 50;

  /** The stage could not start, because other jobs kept some of the slots that it needs. */
  static final class SlotsBusy extends Exception {
    private static final long serialVersionUID = 1;

    final int busySlots;

    SlotsBusy(int busySlots) {
      this.busySlots = busySlots;
    }
  }

  /** A rank has failed, so another attempt may succeed. */
  static final class Failed extends Exception {
    private static final long serialVersionUID = 1;

    Failed(String why) {
      super(why);
    }
  }

  /**
   * Waits for the job, and returns rank 0's serialized result. Only the wait for slots has a
   * deadline here: once the ranks run, each of their collectives has its own.
   *
   * @param onPoll is given the stages of other jobs at each poll
   */
  byte[] await(Settings settings, Consumer<List<ActiveStage>> onPoll)
      throws SlotsBusy, Failed, InterruptedException, SparkException {
    long slotTimeoutNanos = CollectiveSettings.slotTimeout(settings).toNanos();
    for (long start = System.nanoTime(); ; ) {
      try {
        return job.get(POLL_MS, TimeUnit.MILLISECONDS).get(0);
      } catch (ExecutionException e) {
        String failure = String.valueOf(requireNonNull(e.getCause()).getMessage());
        if (!failure.startsWith("Job aborted due to stage failure")) {
          throw new SparkException(failure, e.getCause()); // The user has cancelled it.
        }
        throw new Failed(failure.lines().findFirst().orElse(""));
      } catch (TimeoutException running) {
        Map<Boolean, List<ActiveStage>> byOwn =
            ActiveStage.allOf(spark.sc()).stream().collect(Collectors.partitioningBy(this::isOwn));
        List<ActiveStage> others = requireNonNull(byOwn.get(false));
        if (System.nanoTime() - start > slotTimeoutNanos && attempt.giveUpUnlessStarted()) {
          throw new SlotsBusy(others.stream().mapToInt(ActiveStage::running).sum());
        }
        // Under dynamic allocation the ranks are a gang. Spark would retry it from its initial
        // state, and without the blocks that were lost, so end the attempt instead.
        if (settings.usesDynamicAllocation()
            && requireNonNull(byOwn.get(true)).stream().anyMatch(ActiveStage::hasFailedTask)) {
          throw new Failed("one of its tasks has failed.");
        }
        onPoll.accept(others);
      }
    }
  }

  private boolean isOwn(ActiveStage stage) {
    return attempt.id.toString().equals(stage.properties().getProperty(ATTEMPT));
  }
}
