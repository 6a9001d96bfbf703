package io.busbar.ml.internal.loop;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.apache.spark.SparkException;
import org.apache.spark.SparkStageInfo;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;

/** The job of one attempt of a fit, as the driver waits for it. */
record FitJob(JavaSparkContext spark, JavaFutureAction<List<byte[]>> job, Attempt attempt) {
  private static final long POLL_MS = 200;

  /** Other jobs have kept some of the slots that it asked for. */
  static final class Crowded extends Exception {
    private static final long serialVersionUID = 1;

    final int busySlots;

    Crowded(int busySlots) {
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

  /** Returns rank 0's result. Once the ranks run, each of their waits has its deadline. */
  byte[] await(Settings settings) throws Crowded, Failed, InterruptedException, SparkException {
    long patienceNanos = settings.slotTimeout().toNanos();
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
        if (System.nanoTime() - start > patienceNanos && attempt.giveUpUnlessStarted()) {
          IntStream others = IntStream.of(spark.statusTracker().getActiveStageIds());
          List<Integer> own = stages().boxed().toList();
          throw new Crowded(
              sum(others.filter(id -> !own.contains(id)), SparkStageInfo::numActiveTasks));
        }
        // Spark would try a gang again from its first state, and without the blocks that are lost.
        if (settings.allocatesDynamically() && sum(stages(), SparkStageInfo::numFailedTasks) > 0) {
          throw new Failed("one of its tasks has failed.");
        }
      }
    }
  }

  private IntStream stages() {
    return job.jobIds().stream()
        .map(spark.statusTracker()::getJobInfo)
        .filter(Objects::nonNull)
        .flatMapToInt(info -> IntStream.of(info.stageIds()));
  }

  private int sum(IntStream stages, ToIntFunction<SparkStageInfo> tasks) {
    return stages
        .mapToObj(spark.statusTracker()::getStageInfo)
        .filter(Objects::nonNull)
        .mapToInt(tasks)
        .sum();
  }
}
