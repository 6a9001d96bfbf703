package io.busbar.sql.internal.memory;

import io.busbar.plugin.internal.Settings;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.memory.UnifiedMemoryManager;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Accounts for heap memory that an operator takes from Spark's task memory manager and cannot
 * spill.
 *
 * <p>Spark cannot reclaim this memory. So a request is granted only while the whole task holds
 * under two thirds of the memory that Spark guarantees it, however many tasks start and blocks are
 * cached later. The remaining third lets the task's other operators make progress.
 */
public final class TaskMemoryReservation extends MemoryConsumer implements MemoryBudget {
  private final TaskMemoryManager manager;
  private final long limitBytes;
  private long heldBytes;

  public TaskMemoryReservation(TaskMemoryManager manager, long limitBytes) {
    super(manager, manager.pageSizeBytes(), MemoryMode.ON_HEAP);
    this.manager = manager;
    this.limitBytes = limitBytes;
  }

  /**
   * Returns an empty reservation for the running task. It is released, at the latest, when the task
   * ends.
   */
  public static TaskMemoryReservation forCurrentTask() {
    SparkEnv env = SparkEnv.get();
    Settings settings = Settings.ofExecutor(env);
    double guaranteed =
        env.memoryManager() instanceof UnifiedMemoryManager memory
            ? (double) memory.maxHeapMemory()
                * (1 - settings.number("spark.memory.storageFraction").doubleValue())
                / settings.taskSlots()
            : 0;
    var memory =
        new TaskMemoryReservation(
            TaskContext.get().taskMemoryManager(), (long) (guaranteed * 2 / 3));
    TaskContext.get()
        .addTaskCompletionListener((TaskCompletionListener) task -> memory.releaseAll());
    return memory;
  }

  @Override
  public boolean acquire(long bytes) {
    if (manager.getMemoryConsumptionForThisTask() + bytes > limitBytes) {
      return false;
    }
    long granted = acquireMemory(bytes);
    if (granted < bytes) {
      freeMemory(granted);
      return false;
    }
    add(bytes);
    return true;
  }

  public synchronized long heldBytes() {
    return heldBytes;
  }

  /**
   * Releases at most what is held: the task may have ended on another thread, and released
   * everything already.
   */
  @Override
  public void release(long bytes) {
    freeMemory(-add(-bytes));
  }

  @Override
  public void releaseAll() {
    release(Long.MAX_VALUE);
  }

  @Override
  public long spill(long bytes, MemoryConsumer trigger) {
    return 0;
  }

  private synchronized long add(long bytes) {
    long change = Math.max(bytes, -heldBytes);
    heldBytes += change;
    return change;
  }
}
