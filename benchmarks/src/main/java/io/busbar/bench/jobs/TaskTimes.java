package io.busbar.bench.jobs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.stream.DoubleStream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/**
 * Records the tasks of one query, and works out how long they would take on many cores.
 * Thread-safe.
 */
final class TaskTimes extends SparkListener {
  private static final class Stage {
    /** The stages that had ended when this one was submitted. It is taken to need them all. */
    private final List<Stage> earlier;

    private final List<Double> seconds = new ArrayList<>();
    private long rows;
    private long largestRows;

    Stage(List<Stage> earlier) {
      this.earlier = earlier;
    }
  }

  private final Map<Integer, Stage> stages = new LinkedHashMap<>();
  private final List<Stage> ended = new ArrayList<>();
  private long spilledBytes;

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted submitted) {
    stages.put(submitted.stageInfo().stageId(), new Stage(List.copyOf(ended)));
  }

  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted completed) {
    Optional.ofNullable(stages.get(completed.stageInfo().stageId())).ifPresent(ended::add);
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd end) {
    Stage stage = stages.get(end.stageId());
    if (stage != null && end.taskInfo().successful()) {
      var metrics = end.taskMetrics();
      long rows = metrics.shuffleReadMetrics().recordsRead();
      stage.seconds.add((metrics.executorDeserializeTime() + metrics.executorRunTime()) / 1e3);
      stage.rows += rows;
      stage.largestRows = Math.max(stage.largestRows, rows);
      spilledBytes += rows > 0 ? metrics.diskBytesSpilled() : 0;
    }
  }

  synchronized double totalSeconds() {
    return seconds().sum();
  }

  synchronized double longestSeconds() {
    return seconds().max().orElse(0);
  }

  /**
   * Returns the most rows that one task read from a shuffle, as a part of the most that one stage
   * read.
   */
  synchronized double largestShare() {
    return (double) stages.values().stream().mapToLong(stage -> stage.largestRows).max().orElse(0)
        / stages.values().stream().mapToLong(stage -> stage.rows).max().orElse(1);
  }

  /** Returns what the tasks that read a shuffle have spilled. */
  synchronized long spilledBytes() {
    return spilledBytes;
  }

  /**
   * Gives each stage all the cores, and each of its tasks in turn to the core that is free first.
   */
  synchronized double makespanSeconds(int cores) {
    Map<Stage, Double> ends = new HashMap<>();
    for (Stage stage : stages.values()) {
      double start =
          stage.earlier.stream().mapToDouble(each -> ends.getOrDefault(each, 0.0)).max().orElse(0);
      var free = new PriorityQueue<>(Collections.nCopies(cores, start));
      stage.seconds.forEach(task -> free.add(free.remove() + task));
      ends.put(stage, Collections.max(free));
    }
    return Collections.max(ends.values());
  }

  private DoubleStream seconds() {
    return stages.values().stream()
        .flatMap(stage -> stage.seconds.stream())
        .mapToDouble(task -> task);
  }
}
