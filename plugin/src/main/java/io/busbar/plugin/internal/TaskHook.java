package io.busbar.plugin.internal;

import org.apache.spark.TaskContext;

/** Runs on each task's thread before its work. It is found as a {@link PluginModule} is. */
public interface TaskHook {
  void beforeTask(TaskContext task);
}
