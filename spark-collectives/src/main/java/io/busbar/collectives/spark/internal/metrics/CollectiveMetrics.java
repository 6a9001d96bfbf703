package io.busbar.collectives.spark.internal.metrics;

import io.busbar.collectives.internal.group.CallListener;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.status.MetricSource;
import io.busbar.plugin.internal.status.Report;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Counts an executor's collectives by operation, and each recent rank's time in them. Thread-safe.
 */
public final class CollectiveMetrics implements MetricSource, AutoCloseable {
  private static final int RECENT_STAGES = 10;

  /** For each operation: its calls, bytes and nanoseconds. */
  @SuppressWarnings("EnumOrdinal")
  private static final class Counts {
    private static final String[] NAMES = {".calls", ".bytes", ".nanos"};

    private final long[] metrics =
        new long[NAMES.length * CollectiveCall.Operation.values().length];

    void add(CollectiveCall.Operation operation, long bytes, long nanos) {
      int first = NAMES.length * operation.ordinal();
      metrics[first]++;
      metrics[first + 1] += bytes;
      metrics[first + 2] += nanos;
    }

    void add(Counts other) {
      Arrays.setAll(metrics, i -> metrics[i] + other.metrics[i]);
    }

    void report(Map<String, Long> report) {
      for (int i = 0; i < metrics.length; i++) {
        if (metrics[i - i % NAMES.length] > 0) {
          report.put(
              Report.COLLECTIVES
                  + CollectiveCall.Operation.values()[i / NAMES.length]
                  + NAMES[i % NAMES.length],
              metrics[i]);
        }
      }
    }
  }

  /** The counts of the ranks that are no longer among the recent ones. */
  private final Counts earlier = new Counts();

  private final int maxRecentRanks;
  private final ArrayDeque<RankMetrics> recentRanks = new ArrayDeque<>();

  private CollectiveMetrics(ExecutorRuntime runtime) {
    maxRecentRanks = RECENT_STAGES * runtime.settings().taskSlots();
  }

  /** Returns the listener for a task's calls: the same for all its communicators. */
  public static CallListener listenerOf(ExecutorRuntime runtime, TaskContext task) {
    return runtime
        .service(CollectiveMetrics.class, CollectiveMetrics::new)
        .metricsOf(runtime, task);
  }

  private synchronized RankMetrics metricsOf(ExecutorRuntime runtime, TaskContext task) {
    for (RankMetrics rankMetrics : recentRanks) {
      if (rankMetrics.taskId == task.taskAttemptId()) {
        return rankMetrics;
      }
    }
    for (Iterator<RankMetrics> oldest = recentRanks.iterator();
        oldest.hasNext() && recentRanks.size() >= maxRecentRanks; ) {
      RankMetrics rankMetrics = oldest.next();
      if (rankMetrics.ended) {
        rankMetrics.addTo(earlier);
        oldest.remove();
      }
    }
    recentRanks.add(new RankMetrics(task, Timeline.ifWanted(runtime, task)));
    return recentRanks.getLast();
  }

  @Override
  public synchronized void measure(Map<String, Long> metrics, List<Report.Rank> ranks) {
    var total = new Counts();
    total.add(earlier);
    recentRanks.forEach(rankMetrics -> rankMetrics.addTo(total));
    total.report(metrics);
    recentRanks.forEach(rankMetrics -> ranks.add(rankMetrics.rank()));
  }

  @Override
  public synchronized void close() {
    recentRanks.clear();
  }

  private static final class RankMetrics implements CallListener {
    private static final int MAX_JOB_LENGTH = 200;

    private final long taskId;
    private final Report.Rank start;
    private final @Nullable Timeline timeline;
    private final Counts counts = new Counts();
    private volatile boolean ended;
    private int open;

    /** The ends of the calls less their starts, so that open calls count too. */
    private long nanos;

    RankMetrics(TaskContext task, @Nullable Timeline timeline) {
      this.timeline = timeline;
      taskId = task.taskAttemptId();
      task.addTaskCompletionListener((TaskCompletionListener) context -> ended = true);
      String job = Objects.toString(task.getLocalProperty("spark.job.description"), "");
      start =
          new Report.Rank(
              task.stageId(),
              task.stageAttemptNumber(),
              job.substring(0, Math.min(MAX_JOB_LENGTH, job.length())),
              task.partitionId(),
              0);
    }

    @Override
    public synchronized void began(long startNanos) {
      open++;
      nanos -= startNanos;
    }

    @Override
    public void ended(CollectiveCall call, long payloadBytes, long startNanos, long endNanos) {
      synchronized (this) {
        open--;
        nanos += endNanos;
        counts.add(call.operation(), payloadBytes, endNanos - startNanos);
      }
      if (timeline != null) {
        timeline.add(call, payloadBytes, startNanos, endNanos);
      }
    }

    synchronized void addTo(Counts total) {
      total.add(counts);
    }

    synchronized Report.Rank rank() {
      return new Report.Rank(
          start.stage(),
          start.attempt(),
          start.job(),
          start.rank(),
          nanos + open * System.nanoTime());
    }
  }
}
