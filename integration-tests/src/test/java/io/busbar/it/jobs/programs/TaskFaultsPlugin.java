package io.busbar.it.jobs.programs;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.StageInfo;

/** Tells {@link TaskFaults} of the stages and the tasks of its jobs. */
public final class TaskFaultsPlugin implements SparkPlugin {
  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      @Override
      public Map<String, String> init(SparkContext spark, PluginContext context) {
        spark.listenerBus().addToQueue(new JobListener(), "taskFaults");
        return Map.of();
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void onTaskStart() {
        TaskContext task = TaskContext.get();
        TaskFaults faults = TaskFaults.named(task.getLocalProperty(TaskFaults.PROPERTY));
        if (faults != null) {
          faults.onTaskStart(task);
        }
      }
    };
  }

  private static final class JobListener extends SparkListener {
    @Override
    public void onJobStart(SparkListenerJobStart job) {
      TaskFaults faults = TaskFaults.named(job.properties().getProperty(TaskFaults.PROPERTY));
      if (faults == null || !faults.losesOutput()) {
        return;
      }
      Map<Integer, StageInfo> stages = new HashMap<>();
      for (StageInfo stage : sequence(job, "stageInfos", StageInfo.class)) {
        stages.put(stage.stageId(), stage);
      }
      for (StageInfo stage : stages.values()) {
        faults.stageReads(
            stage.stageId(),
            sequence(stage, "parentIds", Integer.class).stream()
                .filter(stages::containsKey)
                .map(parent -> (Integer) stages.get(parent).shuffleDepId().get())
                .toList());
      }
    }

    /** Calls a method that returns a Seq, which is another class in each Scala. */
    private static <T> List<T> sequence(Object owner, String method, Class<T> type) {
      try {
        var values =
            (scala.collection.Iterable<?>) owner.getClass().getMethod(method).invoke(owner);
        List<T> list = new ArrayList<>();
        for (var all = values.iterator(); all.hasNext(); ) {
          list.add(type.cast(all.next()));
        }
        return list;
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(method, e);
      }
    }
  }
}
