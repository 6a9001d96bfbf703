package io.busbar.shuffle;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.internal.ShufflePolicy;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.shuffle.internal.fetch.BlockSelection;
import io.busbar.shuffle.internal.format.BusbarHandle;
import io.busbar.shuffle.internal.table.TableBlockServer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/**
 * Busbar's shuffle: {@code spark.shuffle.manager io.busbar.shuffle.BusbarShuffleManager}.
 *
 * <p>It extends {@link SortShuffleManager} for two reasons: Spark SQL makes a defensive copy of
 * every row for any other manager, and a shuffle that Busbar does not take then behaves exactly as
 * in stock Spark. The driver decides for each shuffle at registration, and the type of the handle
 * tells the executors.
 */
public final class BusbarShuffleManager extends SortShuffleManager {
  private final ShufflePolicy policy;

  /** Spark calls this, on the driver and on every executor. */
  public BusbarShuffleManager(SparkConf conf) {
    super(conf);
    policy = new ShufflePolicy(conf);
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(
      int shuffleId, ShuffleDependency<K, V, C> dependency) {
    return policy
        .handleFor(shuffleId, dependency)
        .orElseGet(() -> super.registerShuffle(shuffleId, dependency));
  }

  @Override
  @SuppressWarnings("unchecked")
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    return handle instanceof BusbarHandle busbar
        ? (ShuffleWriter<K, V>) ShuffleRuntime.current().writer(busbar, mapId, context, metrics)
        : super.getWriter(handle, mapId, context, metrics);
  }

  @Override
  @SuppressWarnings("unchecked")
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMapIndex,
      int endMapIndex,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    if (handle instanceof BusbarHandle busbar) {
      var selection = new BlockSelection(startMapIndex, endMapIndex, startPartition, endPartition);
      return (ShuffleReader<K, C>)
          ShuffleRuntime.current().reader(busbar, selection, context, metrics);
    }
    return super.getReader(
        handle, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics);
  }

  @Override
  public boolean unregisterShuffle(int shuffleId) {
    ShuffleRuntime.ifStarted().ifPresent(runtime -> runtime.remove(shuffleId));
    BusbarExecutorPlugin.runtimeIfStarted()
        .flatMap(runtime -> runtime.serviceIfStarted(TableBlockServer.class))
        .ifPresent(tables -> tables.remove(shuffleId));
    return super.unregisterShuffle(shuffleId);
  }
}
