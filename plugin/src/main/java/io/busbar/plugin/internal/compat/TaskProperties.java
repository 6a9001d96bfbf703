package io.busbar.plugin.internal.compat;

import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Properties;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/** Sets a local property for one task, before its work starts. */
public final class TaskProperties {
  private TaskProperties() {}

  public static void set(TaskContext task, String key, String value) {
    // In local mode tasks are not serialized, so all of a job's tasks share one Properties.
    if (SparkEnv.get().executorId().equals("driver")) {
      try {
        Object inner =
            task instanceof BarrierTaskContext ? fieldOf(task, TaskContext.class).get(task) : task;
        fieldOf(inner, Properties.class).set(inner, task.getLocalProperties().clone());
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("This Spark's tasks differ from those that Busbar knows", e);
      }
    }
    task.getLocalProperties().setProperty(key, value);
  }

  private static Field fieldOf(Object owner, Class<?> type) throws NoSuchFieldException {
    Field field =
        Arrays.stream(owner.getClass().getDeclaredFields())
            .filter(candidate -> candidate.getType() == type)
            .findFirst()
            .orElseThrow(() -> new NoSuchFieldException(type.getName()));
    field.setAccessible(true);
    return field;
  }
}
