package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.memory.SpillableMemory;
import java.io.Serializable;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.TaskCompletionListener;

/** Connects the sorters of one operator to the running task, and to the operator's SQL metrics. */
public final class TaskSorterContext implements SorterContext {
  /** The metrics that Spark's own sort has. */
  public record Metrics(SQLMetric sortTime, SQLMetric peakMemory, SQLMetric spillSize)
      implements Serializable {}

  private final TaskContext task = TaskContext.get();
  private final Set<ExternalSorter> open = ConcurrentHashMap.newKeySet();
  private final Metrics metrics;
  private final long limitBytes;
  private long sortNanos;

  /** {@code limitBytes} is the most memory that each sorter takes. */
  public TaskSorterContext(Metrics metrics, long limitBytes) {
    this.metrics = metrics;
    this.limitBytes = limitBytes;
    task.addTaskCompletionListener((TaskCompletionListener) ended -> closeSorters());
  }

  public void closeSorters() {
    open.forEach(ExternalSorter::close);
  }

  @Override
  public SpillableMemory newMemory() {
    return new SpillableMemory(task.taskMemoryManager(), limitBytes);
  }

  @Override
  public SpillStorage spills() {
    return new LocalDirSpills(SparkEnv.get());
  }

  @Override
  public void checkNotKilled() {
    task.killTaskIfInterrupted();
  }

  @Override
  public void onOpen(ExternalSorter sorter) {
    open.add(sorter);
  }

  @Override
  public void onSort(long nanos) {
    long reportedMs = TimeUnit.NANOSECONDS.toMillis(sortNanos);
    sortNanos += nanos;
    metrics.sortTime.add(TimeUnit.NANOSECONDS.toMillis(sortNanos) - reportedMs);
  }

  @Override
  public void onSpill(long memoryBytes, long diskBytes) {
    metrics.spillSize.add(memoryBytes);
    task.taskMetrics().incMemoryBytesSpilled(memoryBytes);
    task.taskMetrics().incDiskBytesSpilled(diskBytes);
  }

  /**
   * A task may run an operator on one partition after another, so its peak is the highest of
   * theirs.
   */
  @Override
  public void onClose(ExternalSorter sorter, long peakBytes) {
    open.remove(sorter);
    long increase = Math.max(0, peakBytes - metrics.peakMemory.value());
    metrics.peakMemory.add(increase);
    metrics.spillSize.add(0);
    task.taskMetrics().incPeakExecutionMemory(increase);
  }
}
