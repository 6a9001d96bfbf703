package io.busbar.tools.logs;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.BitSet;
import java.util.Map;
import org.apache.spark.network.util.JavaUtils;

/**
 * Adds up what an application has paid because shuffle output lives on its executors: tasks that
 * ran again after a loss, and executors that stayed although they were idle.
 */
final class ExecutorCosts {
  private static final int MAX_STAGES = 1000;
  private static final int MAX_EXECUTORS = 100_000;
  private static final int MAX_PARTITION = 1 << 20;

  private static final class Executor {
    int runningTasks;
    long idleSinceMillis;
    boolean hasOutput;
  }

  /** The partitions whose output each stage has written, or has found written at its start. */
  private final Map<Integer, BitSet> written = new BoundedMap<>(MAX_STAGES);

  private final Map<String, Executor> executors = new BoundedMap<>(MAX_EXECUTORS);
  private boolean tracksShuffles;
  private long idleTimeoutMillis;
  private long rerunMillis;
  private long idleMillis;

  void onEnvironment(JsonObject event) {
    JsonObject conf = objectIn(event, "Spark Properties");
    tracksShuffles =
        isOn(conf, "spark.dynamicAllocation.enabled")
            && !isOn(conf, "spark.shuffle.service.enabled");
    String timeout = EventLogReader.text(conf, "spark.dynamicAllocation.executorIdleTimeout");
    try {
      idleTimeoutMillis = 1000 * (timeout.isEmpty() ? 60 : JavaUtils.timeStringAsSec(timeout));
    } catch (NumberFormatException redacted) {
      tracksShuffles = false;
    }
  }

  /** A new stage with fewer tasks than partitions fills the gaps in an earlier job's shuffle. */
  void onStageSubmitted(JsonObject event) {
    JsonObject info = objectIn(event, "Stage Info");
    BitSet partitions = written.computeIfAbsent((int) number(info, "Stage ID"), id -> new BitSet());
    if (info.get("RDD Info") instanceof JsonArray rdds && !rdds.isEmpty()) {
      long all = number(rdds.get(0).getAsJsonObject(), "Number of Partitions");
      if (number(info, "Stage Attempt ID") == 0 && number(info, "Number of Tasks") < all) {
        partitions.set(0, (int) Math.min(MAX_PARTITION, all));
      }
    }
  }

  void onTaskStart(JsonObject event) {
    JsonObject task = objectIn(event, "Task Info");
    Executor executor =
        executors.computeIfAbsent(EventLogReader.text(task, "Executor ID"), id -> new Executor());
    endIdleTime(executor, number(task, "Launch Time"));
    executor.runningTasks++;
  }

  void onTaskEnd(JsonObject event) {
    JsonObject task = objectIn(event, "Task Info");
    String reason = EventLogReader.text(objectIn(event, "Task End Reason"), "Reason");
    boolean wrote =
        reason.equals("Success")
            && EventLogReader.text(event, "Task Type").equals("ShuffleMapTask");
    if (reason.equals("FetchFailed") || (wrote && !isFirstOutput(event, task))) {
      rerunMillis += Math.max(0, number(task, "Finish Time") - number(task, "Launch Time"));
    }
    Executor executor = executors.get(EventLogReader.text(task, "Executor ID"));
    if (executor != null && !reason.equals("Resubmitted")) {
      executor.runningTasks = Math.max(0, executor.runningTasks - 1);
      executor.idleSinceMillis = number(task, "Finish Time");
      executor.hasOutput |= wrote;
    }
  }

  void onExecutorRemoved(JsonObject event) {
    Executor executor = executors.remove(EventLogReader.text(event, "Executor ID"));
    if (executor != null) {
      endIdleTime(executor, number(event, "Timestamp"));
    }
  }

  void onApplicationEnd(long millis) {
    executors.values().forEach(executor -> endIdleTime(executor, millis));
    executors.clear();
    written.clear();
  }

  double rerunSeconds() {
    return rerunMillis / 1e3;
  }

  double idleSeconds() {
    return idleMillis / 1e3;
  }

  private boolean isFirstOutput(JsonObject event, JsonObject task) {
    BitSet partitions = written.get((int) number(event, "Stage ID"));
    long partition = number(task, task.has("Partition ID") ? "Partition ID" : "Index");
    if (partitions == null || partition < 0 || partition >= MAX_PARTITION) {
      return true;
    }
    boolean isFirst = !partitions.get((int) partition);
    partitions.set((int) partition);
    return isFirst;
  }

  private void endIdleTime(Executor executor, long millis) {
    if (tracksShuffles && executor.hasOutput && executor.runningTasks == 0) {
      idleMillis += Math.max(0, millis - executor.idleSinceMillis - idleTimeoutMillis);
    }
  }

  private static boolean isOn(JsonObject conf, String key) {
    return Boolean.parseBoolean(EventLogReader.text(conf, key).strip());
  }

  private static JsonObject objectIn(JsonObject object, String name) {
    return object.get(name) instanceof JsonObject found ? found : new JsonObject();
  }

  private static long number(JsonObject object, String name) {
    return object.has(name) ? object.get(name).getAsLong() : 0;
  }
}
