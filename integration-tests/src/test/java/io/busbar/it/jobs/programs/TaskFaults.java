package io.busbar.it.jobs.programs;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.util.TaskCompletionListener;

/**
 * What happens to the tasks of one run: some are late, some fail once their work is done, and one
 * may find that a map's output is gone. {@link TaskFaultsPlugin} applies it, so that no plan holds
 * a trace of it. It needs a local master.
 */
final class TaskFaults {
  static final String PROPERTY = "busbar.test.taskFaults";
  static final AtomicLong FAILED_TASKS = new AtomicLong();
  static final AtomicLong LOST_OUTPUTS = new AtomicLong();

  private static final Map<String, TaskFaults> RUNNING = new ConcurrentHashMap<>();
  private static final int DELAY_MS = 40;

  private final String id = UUID.randomUUID().toString();

  // A bit for each stage, in the order in which they start.
  private final long lateStages;
  private final long failingStages;

  /** The partition that loses an input, or -1. */
  private final int losingPartition;

  private final int delayMs;
  private final List<Integer> stages = new ArrayList<>();
  private final Map<Integer, List<Integer>> shufflesRead = new ConcurrentHashMap<>();
  private final AtomicBoolean hasLost = new AtomicBoolean();

  private TaskFaults(long lateStages, int delayMs, long failingStages, int losingPartition) {
    this.lateStages = lateStages;
    this.delayMs = delayMs;
    this.failingStages = failingStages;
    this.losingPartition = losingPartition;
  }

  static TaskFaults none() {
    return new TaskFaults(0, 0, 0, -1);
  }

  /** Returns the faults of a program's seed. Each later round has other and longer delays. */
  static TaskFaults of(Program program, int round) {
    var random = new SplittableRandom(~program.seed());
    boolean fails = random.nextInt(4) == 0 && !program.has(Trait.WRITES);
    long failing = fails ? random.longs(2).reduce(-1, (a, b) -> a & b) : 0;
    // Stock gives up on a sample whose input is computed again, and observes that input twice.
    boolean loses =
        random.nextInt(3) == 0 && !program.has(Trait.WRITES) && !program.has(Trait.DEPENDS_ON_PLAN);
    int losing = loses ? Math.min(1, random.nextInt(4)) : -1;
    var timing = new SplittableRandom(random.nextLong() + round / 2);
    long late = round % 2 == 0 ? timing.nextLong() : ~timing.nextLong();
    return new TaskFaults(late, round == 0 ? DELAY_MS : 3 * DELAY_MS, failing, losing);
  }

  /** Returns the faults that a job's property names, or null. */
  static TaskFaults named(String id) {
    return id == null ? null : RUNNING.get(id);
  }

  boolean losesOutput() {
    return losingPartition >= 0;
  }

  /** Applies the faults to this thread's jobs. */
  void start(SparkContext spark) {
    RUNNING.put(id, this);
    spark.setLocalProperty(PROPERTY, id);
  }

  void stop(SparkContext spark) {
    spark.setLocalProperty(PROPERTY, null);
    RUNNING.remove(id);
  }

  void stageReads(int stageId, List<Integer> shuffleIds) {
    shufflesRead.put(stageId, shuffleIds);
  }

  void onTaskStart(TaskContext task) {
    if (task.attemptNumber() > 0 || task.stageAttemptNumber() > 0) {
      return;
    }
    long stage = 1L << position(task.stageId());
    boolean loses = task.partitionId() == losingPartition && !hasLost.get();
    // A task that loses its input lets the others of its stage read theirs first.
    if (loses || (lateStages & stage) != 0) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(loses ? 2L * delayMs : delayMs));
    }
    List<Integer> shuffles = shufflesRead.getOrDefault(task.stageId(), List.of());
    if (loses && !shuffles.isEmpty() && !hasLost.getAndSet(true)) {
      loseOutput(shuffles.get(Math.floorMod(lateStages, shuffles.size())));
    } else if ((failingStages & stage) != 0 && task.partitionId() == 0) {
      TaskCompletionListener failure =
          done -> {
            FAILED_TASKS.incrementAndGet();
            throw new IllegalStateException("This task fails once, by the program's seed.");
          };
      task.addTaskCompletionListener(failure);
    }
  }

  private synchronized int position(int stageId) {
    if (!stages.contains(stageId)) {
      stages.add(stageId);
    }
    return stages.indexOf(stageId);
  }

  /** The task's read then fails, and Spark runs the map again. */
  private static void loseOutput(int shuffleId) {
    var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    MapStatus[] outputs = tracker.shuffleStatuses().apply(shuffleId).mapStatuses();
    if (outputs.length > 0 && outputs[0] != null) {
      tracker.unregisterMapOutput(shuffleId, 0, outputs[0].location());
      LOST_OUTPUTS.incrementAndGet();
    }
  }
}
