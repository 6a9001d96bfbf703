package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.Settings;
import io.busbar.shuffle.internal.fetch.BlockSelection;
import io.busbar.shuffle.internal.fetch.ReadMetrics;
import io.busbar.shuffle.internal.fetch.ReadPlan;
import io.busbar.shuffle.internal.format.RowLayout;
import io.busbar.shuffle.internal.write.BlockSizeEstimator;
import io.busbar.shuffle.internal.write.StockRowSizeEstimator;
import io.busbar.shuffle.internal.write.StockSizeEstimator;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.FallbackStorage;
import org.jspecify.annotations.Nullable;

/**
 * Works out what stock Spark's shuffle would do on this executor, wherever a job could observe the
 * difference: how the serializer is called, the block sizes in map statuses, and the read metrics.
 */
final class StockShuffleBehavior {
  private final SparkEnv env;
  private final Settings settings;
  private final int bypassThreshold;
  private @Nullable CompressionCodec codec;

  StockShuffleBehavior(SparkEnv env, Settings settings) {
    this.env = env;
    this.settings = settings;
    bypassThreshold = settings.number("spark.shuffle.sort.bypassMergeThreshold").intValue();
  }

  /** Returns the most partitions for which Spark's writer keeps a stream open per partition. */
  int bypassThreshold() {
    return bypassThreshold;
  }

  BlockSizeEstimator sizeEstimator(@Nullable RowLayout rows) {
    return rows != null
        ? new StockRowSizeEstimator(codec(), rows)
        : new StockSizeEstimator(codec());
  }

  ReadMetrics readMetrics(
      ShuffleReadMetricsReporter reporter,
      Serializer serializer,
      BlockSelection selection,
      ReadPlan plan,
      TaskContext task) {
    boolean batched =
        plan.batchable()
            && SortShuffleManager.canUseBatchFetch(
                selection.startPartition(), selection.endPartition(), task)
            && serializer.supportsRelocationOfSerializedObjects()
            && !env.serializerManager().encryptionEnabled()
            && concatenates(codec());
    return new ReadMetrics(reporter, batched, this::isLocal);
  }

  private static boolean concatenates(@Nullable CompressionCodec codec) {
    return codec == null
        || CompressionCodec$.MODULE$.supportsConcatenationOfSerializedStreams(codec);
  }

  private boolean isLocal(BlockManagerId location) {
    BlockManagerId self = env.blockManager().blockManagerId();
    return location.executorId().equals(self.executorId())
        || location.equals(FallbackStorage.FALLBACK_BLOCK_MANAGER_ID())
        || (env.blockManager().hostLocalDirManager().isDefined()
            && location.host().equals(self.host()));
  }

  /** Creates the codec lazily, on a task's thread, whose class loader has the user's jars. */
  private synchronized @Nullable CompressionCodec codec() {
    if (codec == null && settings.isOn("spark.shuffle.compress")) {
      codec = CompressionCodec$.MODULE$.createCodec(env.conf());
    }
    return codec;
  }
}
