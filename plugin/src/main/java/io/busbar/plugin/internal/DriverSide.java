package io.busbar.plugin.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.status.LiveBoard;
import io.busbar.transport.internal.Fallbacks;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.scheduler.SparkListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Busbar on the driver: checks the settings, and answers executors' calls. No data passes here. */
public final class DriverSide implements DriverPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(DriverSide.class);

  private final Map<Class<?>, SparkListener> services = new ConcurrentHashMap<>();
  private @Nullable SparkContext spark;
  private @Nullable LiveBoard board;

  @Override
  public Map<String, String> init(SparkContext context, PluginContext plugin) {
    spark = context;
    new Settings(plugin.conf()).check().forEach(LOG::warn);
    if (!plugin.conf().get("spark.shuffle.manager", "").strip().equals(Settings.MANAGER_CLASS)) {
      Fallbacks.warn(
          LOG,
          "Busbar serves collectives only. For its shuffle, add: spark.shuffle.manager "
              + Settings.MANAGER_CLASS);
    }
    board = service(LiveBoard.class, () -> new LiveBoard(context, plugin.metricRegistry()));
    return Map.of();
  }

  @Override
  public void registerMetrics(String appId, PluginContext plugin) {
    board().start();
  }

  @Override
  public void shutdown() {
    if (board != null) {
      board.stop();
    }
  }

  public SparkContext spark() {
    return requireNonNull(spark);
  }

  public LiveBoard board() {
    return requireNonNull(board);
  }

  /** Returns the one instance of a service, which from its first use hears Spark's events. */
  public <S extends SparkListener> S service(Class<S> type, Supplier<S> create) {
    return type.cast(
        services.computeIfAbsent(
            type,
            t -> {
              S service = create.get();
              spark().addSparkListener(service);
              return service;
            }));
  }

  @Override
  public Object receive(Object message) throws IOException, ClassNotFoundException {
    return RpcCodec.encode(((DriverCall<?>) RpcCodec.decode(message)).answer(this));
  }
}
