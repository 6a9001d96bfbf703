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
 * A stage that has tasks, as Spark's scheduler sees it at one moment.
 *
 * @param startsTogether whether its pending tasks are of no use until all have a slot
 * @param properties the local properties of its job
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
              // Gangs take the scheduler's lock under their own, so they are asked before it.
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
