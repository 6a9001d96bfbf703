package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.compat.LinkageProbe;
import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.compat.ExchangeSchema;
import io.busbar.shuffle.internal.compat.SqlInternals;
import io.busbar.shuffle.internal.driver.BusbarShuffleDataIO;
import io.busbar.shuffle.internal.format.BusbarHandle;
import io.busbar.shuffle.internal.format.RowLayout;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides, on the driver, whether Busbar takes a shuffle, and in which mode. */
public final class ShufflePolicy {
  private static final Logger LOG = LoggerFactory.getLogger(ShufflePolicy.class);

  /** A writer keeps about 50 bytes of heap per partition, which is more than Spark's writers do. */
  private static final int MAX_PARTITIONS = 1 << 20;

  private final SparkConf conf;
  private @Nullable Boolean usable;

  public ShufflePolicy(SparkConf conf) {
    this.conf = conf;
  }

  /** Returns Busbar's handle for the shuffle, or nothing if stock Spark is to run it. */
  @SuppressWarnings("unchecked")
  public Optional<ShuffleHandle> handleFor(int shuffleId, ShuffleDependency<?, ?, ?> dependency) {
    SparkContext spark = dependency.rdd().context();
    if (!Settings.isEnabledForJob(ShuffleSettings.ENABLED, spark, SqlInternals::sessionSetting)
        || !isUsable(spark)) {
      return Optional.empty();
    }
    if (dependency.partitioner().numPartitions() > MAX_PARTITIONS) {
      BusbarDriverPlugin.fallbacksOf(spark)
          .warn(
              LOG,
              "Busbar leaves shuffles of over " + MAX_PARTITIONS + " partitions to stock Spark.");
      return Optional.empty();
    }
    Settings settings = new Settings(conf);
    boolean movable = ShuffleSettings.copiesOutput(settings);
    boolean durable =
        ShuffleSettings.isDurable(settings)
            || (!movable && settings.isOn("spark.storage.decommission.enabled"));
    boolean rows =
        SqlInternals.isRowSerializer(dependency.serializer())
            && dependency.aggregator().isEmpty()
            && dependency.keyOrdering().isEmpty();
    return Optional.of(
        new BusbarHandle(
            shuffleId,
            (ShuffleDependency<Object, Object, Object>) dependency,
            durable,
            movable,
            rows ? layoutOf(dependency) : null));
  }

  private static RowLayout layoutOf(ShuffleDependency<?, ?, ?> dependency) {
    return ShuffleSettings.COMPACT_ROWS
            .forJob(dependency.rdd().context(), SqlInternals::sessionSetting)
            .orElseThrow()
        ? ExchangeSchema.layoutOf(dependency)
        : RowLayout.UNKNOWN;
  }

  private synchronized boolean isUsable(SparkContext spark) {
    if (usable == null) {
      Optional<String> obstacle = fallbackReason();
      obstacle.ifPresent(
          reason ->
              BusbarDriverPlugin.fallbacksOf(spark)
                  .warn(LOG, "Busbar leaves shuffles to stock Spark, because " + reason));
      usable = obstacle.isEmpty();
    }
    return usable;
  }

  /** Returns the reason, if any, why all of this application's shuffles are left to stock Spark. */
  public Optional<String> fallbackReason() {
    Settings settings = new Settings(conf);
    if (!settings.hasPlugin()) {
      return Optional.of("its plugin is off. Add: spark.plugins " + Settings.PLUGIN_CLASS);
    }
    String localDisk = LocalDiskShuffleDataIO.class.getName();
    String storage = settings.text(BusbarShuffleDataIO.KEY);
    if (!storage.equals(localDisk) && !storage.equals(BusbarShuffleDataIO.class.getName())) {
      return Optional.of(storage + " stores them (spark.shuffle.sort.io.plugin.class).");
    }
    if (settings.isOn("spark.shuffle.useOldFetchProtocol")) {
      return Optional.of(
          "spark.shuffle.useOldFetchProtocol cannot tell the attempts of a task apart.");
    }
    return LinkageProbe.mismatch(
            ShuffleRuntime.class.getName(),
            SparkContext.class.getClassLoader(),
            SqlInternals.hasRowSerializer())
        .or(CoreInternals::mismatch)
        .map(
            difference ->
                "this build of Spark differs from those that Busbar knows: " + difference);
  }
}
