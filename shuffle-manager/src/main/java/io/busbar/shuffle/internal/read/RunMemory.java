package io.busbar.shuffle.internal.read;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;

/** Charges a sorted run to its task, up to a limit, and at most until the task ends. */
final class RunMemory extends MemoryConsumer implements SortedRuns.Allowance {
  private final TaskContext task;
  private final long limitBytes;

  RunMemory(TaskContext task, long limitBytes) {
    super(task.taskMemoryManager(), task.taskMemoryManager().pageSizeBytes(), MemoryMode.ON_HEAP);
    this.task = task;
    this.limitBytes = limitBytes;
    task.addTaskCompletionListener((TaskCompletionListener) ended -> release());
  }

  @Override
  public boolean grow(long bytes) {
    if (getUsed() + bytes > limitBytes) {
      return false;
    }
    long granted = acquireMemory(bytes);
    task.taskMetrics().incPeakExecutionMemory(granted);
    return granted == bytes;
  }

  @Override
  public synchronized void release() {
    freeMemory(getUsed());
  }

  @Override
  public long spill(long bytes, MemoryConsumer trigger) {
    return 0;
  }
}
