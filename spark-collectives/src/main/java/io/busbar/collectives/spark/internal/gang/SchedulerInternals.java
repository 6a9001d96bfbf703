package io.busbar.collectives.spark.internal.gang;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskCommitDenied;
import org.apache.spark.executor.ExecutorMetrics;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.Pool;
import org.apache.spark.scheduler.SchedulingMode;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** The internals of Spark's schedulers that gangs use. Not thread-safe. */
final class SchedulerInternals {
  private final SparkContext spark;
  private @Nullable Pool first;

  SchedulerInternals(SparkContext spark) {
    this.spark = spark;
  }

  static List<RDDInfo> rddsOf(StageInfo stage) {
    return listed(stage, "rddInfos", RDDInfo.class);
  }

  /** Calls a method by reflection, because its return type depends on the release of Scala. */
  private static <T> List<T> listed(Object owner, String method, Class<T> type) {
    try {
      List<T> all = new ArrayList<>();
      ((scala.collection.Seq<?>) owner.getClass().getMethod(method).invoke(owner))
          .foreach(element -> all.add(type.cast(element)));
      return all;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This Spark's " + method + " differs from those that Busbar knows", e);
    }
  }

  /**
   * Reads a stage's tasks from the scheduler, since Spark drops its listeners' events when their
   * queue is full. Returns null unless the scheduler runs that attempt now.
   */
  @Nullable StageTasks tasksOf(int stage, int attempt) {
    var scheduler = (TaskSchedulerImpl) spark.taskScheduler();
    synchronized (scheduler) {
      Option<TaskSetManager> found = scheduler.taskSetManagerForAttempt(stage, attempt);
      if (found.isEmpty() || found.get().isZombie()) {
        return null;
      }
      TaskSetManager tasks = found.get();
      Map<Long, Optional<String>> ended = new HashMap<>();
      for (var all = tasks.taskInfos().valuesIterator(); all.hasNext(); ) {
        TaskInfo task = all.next();
        if (task.finished()) {
          ended.put(task.taskId(), failureOf(task, tasks.successful()[task.index()]));
        }
      }
      Option<Object> shuffle = tasks.taskSet().shuffleId();
      return new StageTasks(
          tasks.taskSet().resourceProfileId(),
          shuffle.isEmpty() ? StageTasks.NO_SHUFFLE : (Integer) shuffle.get(),
          tasks.numTasks() - tasks.tasksSuccessful(),
          !tasks.taskInfos().isEmpty(),
          ended);
    }
  }

  private static Optional<String> failureOf(TaskInfo task, boolean hasOutput) {
    if (task.successful()) {
      return hasOutput ? Optional.empty() : Optional.of("its output went with its executor");
    }
    return Optional.of(
        "its task on executor " + task.executorId() + " has ended as " + task.status());
  }

  /** Spark runs a killed task again, and counts that against neither the task nor its host. */
  void kill(int stage, int attempt, long task, String reason) {
    var scheduler = (TaskSchedulerImpl) spark.taskScheduler();
    Option<TaskInfo> info;
    synchronized (scheduler) {
      info =
          scheduler
              .taskSetManagerForAttempt(stage, attempt)
              .flatMap(tasks -> tasks.taskInfos().get(task));
    }
    if (info.isDefined() && spark.executorAllocationManager().isDefined()) {
      // Dynamic allocation takes a killed task for done, and would ask for no slot for its next
      // attempt.
      SparkListener allocation = spark.executorAllocationManager().get().listener();
      var denied = new TaskCommitDenied(stage, info.get().index(), info.get().attemptNumber());
      allocation.onTaskStart(new SparkListenerTaskStart(stage, attempt, info.get()));
      allocation.onTaskEnd(
          new SparkListenerTaskEnd(
              stage, attempt, "", denied, info.get(), new ExecutorMetrics(), TaskMetrics.empty()));
    }
    spark.killTaskAttempt(task, false, reason);
  }

  /**
   * Has Spark offer each free slot to one stage before all others, or with null to none. A fair
   * scheduler would hand a slot that one gang gives up straight back to it.
   */
  void putFirst(@Nullable GangStage stage) {
    if (stage == null && first == null) {
      return;
    }
    var scheduler = (TaskSchedulerImpl) spark.taskScheduler();
    Option<TaskSetManager> tasks =
        stage == null
            ? Option.empty()
            : scheduler.taskSetManagerForAttempt(stage.id, stage.attempt);
    if (first != null && tasks.isDefined() && first.schedulableQueue().contains(tasks.get())) {
      return;
    }
    if (first != null) {
      scheduler.rootPool().removeSchedulable(first);
      first = null;
    }
    if (tasks.isDefined()) {
      first = new Pool("(Busbar's next gang)", SchedulingMode.FIFO(), Integer.MAX_VALUE, 1);
      first.schedulableQueue().add(tasks.get()); // It stays in its own pool too, and counts there.
      scheduler.rootPool().addSchedulable(first);
    }
  }

  /** Makes the next attempt of a map stage run all its tasks. */
  void discardOutput(int shuffle) {
    ((MapOutputTrackerMaster) spark.env().mapOutputTracker())
        .unregisterAllMapAndMergeOutput(shuffle);
  }
}
