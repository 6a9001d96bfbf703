package io.busbar.tools.logs;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Finds the stages that lost the most time to one task with too many rows. */
final class SkewStatistics {
  /**
   * A task is skewed if it reads this many times the rows of the others, as for Spark's skew join.
   */
  private static final int FACTOR = 5;

  private static final double MIN_LOST_SECONDS = 5;
  private static final int MAX_STAGES = 5;

  private static final class Tasks {
    private long count;
    private long rows;
    private double seconds;
    private long largestRows;
    private double largestSeconds;
  }

  private final Map<String, Tasks> running = new BoundedMap<>(10_000);
  private final List<SkewedStage> worst = new ArrayList<>();

  void onTaskEnd(JsonObject event) {
    if (event.get("Task Metrics") instanceof JsonObject metrics
        && metrics.get("Shuffle Read Metrics") instanceof JsonObject read
        && event.get("Task End Reason") instanceof JsonObject end
        && EventLogReader.text(end, "Reason").equals("Success")) {
      long rows = count(read, "Total Records Read");
      double seconds = count(metrics, "Executor Run Time") / 1e3;
      Tasks tasks = running.computeIfAbsent(TaskMetricSums.attempt(event), unused -> new Tasks());
      tasks.count++;
      tasks.rows += rows;
      tasks.seconds += seconds;
      if (rows > tasks.largestRows) {
        tasks.largestRows = rows;
        tasks.largestSeconds = seconds;
      }
    }
  }

  /**
   * A stage with a single task counts as skewed, as it is for a window without {@code PARTITION
   * BY}.
   */
  void onStage(JsonObject info, StageSummary stage) {
    Tasks tasks = running.remove(TaskMetricSums.attempt(info));
    if (tasks == null) {
      return;
    }
    double others = Math.max(1, tasks.count - 1);
    double lost = tasks.largestSeconds - (tasks.seconds - tasks.largestSeconds) / others;
    if (tasks.largestRows > FACTOR * (tasks.rows - tasks.largestRows) / others
        && lost >= MIN_LOST_SECONDS) {
      worst.add(
          new SkewedStage(
              stage.id(), stage.label(), (double) tasks.largestRows / tasks.rows, lost));
      worst.sort(Comparator.comparingDouble(SkewedStage::lostSeconds).reversed());
      worst.subList(Math.min(MAX_STAGES, worst.size()), worst.size()).clear();
    }
  }

  private static long count(JsonObject metrics, String name) {
    return metrics.has(name) ? metrics.get(name).getAsLong() : 0;
  }

  List<SkewedStage> worstStages() {
    return List.copyOf(worst);
  }
}
