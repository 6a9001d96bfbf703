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

/** The job of one attempt of a fit, as the driver waits for it. */
record FitJob(JavaSparkContext spark, JavaFutureAction<List<byte[]>> job, FitAttempt attempt) {
  /** The local property that names the attempt of a fit's own jobs. */
  static final String ATTEMPT = "busbar.ml.attempt";

  private static final long POLL_MS = 50;

  /** Other jobs have kept some of the slots that it asked for. */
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
   * Returns rank 0's result. Once the ranks run, each of their waits has its deadline.
   *
   * @param onPoll sees the stages of other jobs, now and then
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
        // Spark would try a gang again from its first state, and without the blocks that are lost.
        if (settings.allocatesDynamically()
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
