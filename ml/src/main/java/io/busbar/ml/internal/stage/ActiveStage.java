package io.busbar.ml.internal.stage;

import io.busbar.collectives.spark.internal.gang.GangScheduler;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.Schedulable;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;

/**
 * A snapshot of a stage that has tasks in Spark's scheduler.
 *
 * @param startsTogether whether it is a barrier stage or a gang, whose tasks cannot start until all
 *     have a slot
 * @param hasFailedTask whether a task has failed; only checked for the stages of fits
 * @param properties the local properties of the stage's job
 */
record ActiveStage(
    int id,
    int pending,
    int running,
    boolean startsTogether,
    boolean hasFailedTask,
    Properties properties) {

  static List<ActiveStage> allOf(SparkContext spark) {
    var scheduler = (TaskSchedulerImpl) spark.taskScheduler();
    Set<TaskSetManager> found = new LinkedHashSet<>();
    addAll(scheduler.rootPool(), found);
    GangScheduler gangs = GangScheduler.of(BusbarDriverPlugin.of(spark).orElseThrow());
    return found.stream()
        .map(
            tasks -> {
              // GangScheduler takes the scheduler's lock while it holds its own, so ask it first to
              // avoid a deadlock.
              boolean isGang = gangs.isForming(tasks.stageId(), tasks.taskSet().stageAttemptId());
              synchronized (scheduler) {
                return of(tasks, isGang);
              }
            })
        .toList();
  }

  private static ActiveStage of(TaskSetManager tasks, boolean isGang) {
    int left = tasks.isZombie() ? 0 : tasks.numTasks() - tasks.tasksSuccessful();
    Properties properties = tasks.taskSet().properties();
    boolean mayBeAFit = properties != null && properties.containsKey(FitJob.ATTEMPT);
    return new ActiveStage(
        tasks.stageId(),
        Math.max(0, left - tasks.runningTasks()),
        tasks.runningTasks(),
        tasks.isBarrier() || isGang,
        mayBeAFit && tasks.taskInfos().valuesIterator().exists(TaskInfo::failed),
        properties == null ? new Properties() : properties);
  }

  private static void addAll(Schedulable node, Set<TaskSetManager> found) {
    if (node instanceof TaskSetManager tasks) {
      found.add(tasks);
    } else {
      node.schedulableQueue().forEach(child -> addAll(child, found));
    }
  }
}
