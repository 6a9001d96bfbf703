package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.compat.SqlInternals;
import io.busbar.shuffle.internal.format.BusbarHandle;
import io.busbar.shuffle.internal.format.FrameReader;
import io.busbar.shuffle.internal.format.RowLayout;
import java.util.function.Supplier;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import scala.Product2;
import scala.collection.Iterator;

/**
 * The {@link ShuffleReader} of a reduce task. It decodes the fetched blocks into records, and then
 * combines and sorts them.
 */
public final class BusbarShuffleReader implements ShuffleReader<Object, Object> {
  private final BusbarHandle handle;
  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;
  private final int concurrentTasks;
  private final Supplier<FrameReader> fetch;

  public BusbarShuffleReader(
      BusbarHandle handle,
      TaskContext task,
      ShuffleReadMetricsReporter metrics,
      int concurrentTasks,
      Supplier<FrameReader> fetch) {
    this.concurrentTasks = concurrentTasks;
    this.handle = handle;
    this.task = task;
    this.metrics = metrics;
    this.fetch = fetch;
  }

  @Override
  public Iterator<Product2<Object, Object>> read() {
    ShuffleDependency<Object, Object, Object> dependency = handle.dependency();
    FrameReader frames = fetch.get();
    RowLayout layout = handle.rows();
    RecordIterator records;
    try {
      records =
          layout != null
              ? new UnsafeRowIterator(
                  SqlInternals.numFields(dependency.serializer()), layout, frames, task, metrics)
              : new DeserializingIterator(dependency.serializer(), frames, task, metrics);
    } catch (Throwable e) {
      frames.close();
      throw e;
    }
    records.finishOnTaskCompletion();

    Iterator<Product2<Object, Object>> result = records;
    if (dependency.aggregator().isDefined()) {
      result = combine(dependency, records);
    }
    if (dependency.keyOrdering().isDefined()) {
      result =
          SortedRuns.sort(
              result,
              dependency.keyOrdering().get(),
              task,
              concurrentTasks,
              runs -> CoreInternals.reduceSorter(task, dependency).insertAllAndUpdateMetrics(runs));
    }
    return new InterruptibleIterator<>(task, result);
  }

  @SuppressWarnings("unchecked")
  private Iterator<Product2<Object, Object>> combine(
      ShuffleDependency<Object, Object, Object> dependency, RecordIterator records) {
    Aggregator<Object, Object, Object> aggregator = dependency.aggregator().get();
    Iterator<?> combined =
        dependency.mapSideCombine()
            ? aggregator.combineCombinersByKey(records, task)
            : aggregator.combineValuesByKey(records, task);
    return (Iterator<Product2<Object, Object>>) combined;
  }
}
