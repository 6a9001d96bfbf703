package io.busbar.plugin.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.compat.SparkEnvAttachments;
import io.busbar.plugin.internal.status.LiveStatusStore;
import io.busbar.transport.internal.Fallbacks;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.scheduler.SparkListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Busbar on the driver: checks the settings, and answers executors' calls. No data passes here. */
public final class BusbarDriverPlugin implements DriverPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(BusbarDriverPlugin.class);
  private static final String EXTENSIONS = "spark.sql.extensions";
  private static final String SQL_RULES = "io.busbar.sql.internal.SqlExtensions";

  private final Map<Class<?>, SparkListener> services = new ConcurrentHashMap<>();
  private final Fallbacks fallbacks = new Fallbacks();
  private @Nullable SparkContext spark;
  private @Nullable LiveStatusStore board;

  /** Returns nothing if the plugin is not on. */
  public static Optional<BusbarDriverPlugin> of(SparkContext spark) {
    return SparkEnvAttachments.find(spark.env(), BusbarDriverPlugin.class);
  }

  /** Returns where an application's driver counts its fallbacks. Without the plugin, none does. */
  public static Fallbacks fallbacksOf(SparkContext spark) {
    return of(spark).map(driver -> driver.fallbacks).orElseGet(Fallbacks::new);
  }

  @Override
  public Map<String, String> init(SparkContext context, PluginContext plugin) {
    spark = context;
    Settings settings = new Settings(plugin.conf());
    settings.check().forEach(LOG::warn);
    if (!settings.text("spark.shuffle.manager").equals(Settings.MANAGER_CLASS)) {
      fallbacks.warn(
          LOG,
          "Busbar's shuffle is off. For it, add: spark.shuffle.manager " + Settings.MANAGER_CLASS);
    }
    addSqlRules(context.conf());
    board =
        service(LiveStatusStore.class, () -> new LiveStatusStore(context, plugin.metricRegistry(), fallbacks));
    return Map.of();
  }

  private static String greeting(Settings settings) {
    SparkConf conf = settings.conf();
    if (!settings.startsOn()) {
      return "Busbar is off, by " + Settings.ENABLED.key() + ".";
    }
    boolean shuffles =
        settings.text("spark.shuffle.manager").equals(Settings.MANAGER_CLASS)
            && Settings.SHUFFLE_ENABLED.in(conf).orElse(true);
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
        + ": shuffle "
        + (shuffles ? "on" : "off")
        + ", SQL rules "
        + stateOfSqlRules(conf)
        + ", collectives on. Transport: "
        + switch (settings.transport()) {
          case NETTY -> "Netty.";
          case UCX -> ucx + ".";
          case AUTO -> ucx + "; an executor that lacks it says so, and uses Netty.";
        };
  }

  private static String stateOfSqlRules(SparkConf conf) {
    if (!Settings.SQL_ENABLED.in(conf).orElse(true)) {
      return "off";
    }
    return conf.get(EXTENSIONS, "").strip().equals(SQL_RULES)
        ? "on"
        : "limited to plans without another extension's operators";
  }

  /** Sessions are made after the context, and read their extensions from its settings. */
  private static void addSqlRules(SparkConf conf) {
    String users = conf.get(EXTENSIONS, "");
    if (!users.contains(SQL_RULES)) {
      conf.set(EXTENSIONS, users.isBlank() ? SQL_RULES : users + "," + SQL_RULES);
    }
  }

  @Override
  public void registerMetrics(String appId, PluginContext plugin) {
    // By now the other plugins have added their extensions.
    LOG.info("{}", greeting(new Settings(spark().conf())));
    SparkEnvAttachments.attach(spark().env(), this);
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

  public LiveStatusStore board() {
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
    return RpcCodec.encode(((DriverRpc<?>) RpcCodec.decode(message)).answer(this));
  }
}
