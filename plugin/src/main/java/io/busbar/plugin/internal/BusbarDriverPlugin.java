package io.busbar.plugin.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.compat.SparkEnvAttachments;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.plugin.internal.status.LiveStatusStore;
import io.busbar.plugin.internal.status.MetricSource;
import io.busbar.plugin.internal.status.Report;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.scheduler.SparkListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Busbar's plugin on the driver. It validates the settings, starts each {@link PluginModule}, and
 * answers the {@link DriverRpc}s of executors. No shuffle or collective data passes through it.
 */
public final class BusbarDriverPlugin implements DriverPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(BusbarDriverPlugin.class);

  private final Map<Class<?>, SparkListener> services = new ConcurrentHashMap<>();
  private final Fallbacks fallbacks = new Fallbacks();
  private @Nullable SparkContext spark;
  private @Nullable LiveStatusStore status;
  private ExecutorInbox.@Nullable Directory inboxes;

  /** Returns the context's plugin, or nothing if {@code spark.plugins} does not name Busbar. */
  public static Optional<BusbarDriverPlugin> of(SparkContext spark) {
    return SparkEnvAttachments.find(spark.env(), BusbarDriverPlugin.class);
  }

  /**
   * Returns the driver's fallback counts. Without the plugin, returns a new instance, which logs
   * the warnings but is never reported.
   */
  public static Fallbacks fallbacksOf(SparkContext spark) {
    return of(spark).map(driver -> driver.fallbacks).orElseGet(Fallbacks::new);
  }

  @Override
  public Map<String, String> init(SparkContext context, PluginContext plugin) {
    spark = context;
    Settings settings = new Settings(plugin.conf());
    settings.check().forEach(LOG::warn);
    inboxes = service(ExecutorInbox.Directory.class, ExecutorInbox.Directory::new);
    PluginModule.ALL.forEach(module -> module.initDriver(this));
    status =
        service(
            LiveStatusStore.class,
            () -> new LiveStatusStore(context, plugin.metricRegistry(), this::measure, fallbacks));
    return Map.of();
  }

  private static String startupLine(Settings settings) {
    SparkConf conf = settings.conf();
    if (!settings.isEnabledAtStart()) {
      return "Busbar is off, by " + Settings.ENABLED.key() + ".";
    }
    String modules =
        PluginModule.ALL.stream()
            .flatMap(module -> module.describe(settings).stream())
            .collect(Collectors.joining(", "));
    String ucx =
        "UCX from "
            + Settings.UCX_HOME.in(conf).map(Object::toString).orElse("the system")
            + switch (settings.ucxNetwork()) {
              case NONE -> " within a host, and secured Netty between hosts";
              case RDMA -> " within a host and over RDMA, and else Netty";
              case ANY -> "";
            };
    return "Busbar "
        + BusbarDriverPlugin.class.getPackage().getImplementationVersion()
        + ": "
        + modules
        + ". Transport: "
        + switch (settings.transport()) {
          case NETTY -> "Netty.";
          case UCX -> ucx + ".";
          case AUTO -> ucx + "; an executor that lacks it says so, and uses Netty.";
        };
  }

  @Override
  public void registerMetrics(String appId, PluginContext plugin) {
    // By now the other plugins have added their extensions.
    LOG.info("{}", startupLine(new Settings(spark().conf())));
    SparkEnvAttachments.attach(spark().env(), this);
    status().start();
    PluginModule.ALL.forEach(module -> module.startDriver(this));
  }

  @Override
  public void shutdown() {
    if (status != null) {
      status.stop();
    }
  }

  public Fallbacks fallbacks() {
    return fallbacks;
  }

  public SparkContext spark() {
    return requireNonNull(spark);
  }

  public LiveStatusStore status() {
    return requireNonNull(status);
  }

  /**
   * Returns the driver's single instance of a service. The first call creates it, and registers it
   * as a listener of Spark's events. If it is a {@link MetricSource}, the driver's reports include
   * its metrics.
   */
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

  public <S extends SparkListener> Optional<S> serviceIfStarted(Class<S> type) {
    return Optional.ofNullable(type.cast(services.get(type)));
  }

  @Override
  public Object receive(Object message) throws IOException, ClassNotFoundException {
    if (message instanceof RpcEndpointRef inbox) {
      inboxes().add(inbox);
      return true;
    }
    return RpcCodec.encode(((DriverRpc<?>) RpcCodec.decode(message)).answer(this));
  }

  /**
   * Sends a message to an executor that has called {@link ExecutorRuntime#listen}, without waiting.
   * Messages arrive in sequence, or not at all if the executor has ended.
   */
  public void send(String executorId, Serializable message) {
    try {
      inboxes().send(executorId, message);
    } catch (IOException | RuntimeException e) {
      LOG.debug("Busbar could not send a message to executor {}.", executorId, e);
    }
  }

  private ExecutorInbox.Directory inboxes() {
    return requireNonNull(inboxes);
  }

  private void measure(Map<String, Long> metrics, List<Report.Rank> ranks) {
    for (SparkListener service : services.values()) {
      if (service instanceof MetricSource source) {
        source.measure(metrics, ranks);
      }
    }
  }
}
