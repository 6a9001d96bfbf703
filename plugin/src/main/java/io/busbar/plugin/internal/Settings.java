package io.busbar.plugin.internal;

import io.busbar.plugin.internal.compat.SparkNetwork;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/**
 * Declares the settings that all modules share, and gives typed access to an application's
 * settings.
 *
 * <p>To add a setting:
 *
 * <ol>
 *   <li>Declare a {@link Setting} in the settings class of the module that reads it: {@code
 *       ShuffleSettings}, {@code SqlSettings}, {@code CollectiveSettings}, {@code MlSettings}, or
 *       this class.
 *   <li>Add it to the list in that class, so that its value is validated at start-up.
 *   <li>Read it with {@link Setting#in}, or with {@link Setting#forJob} if a job may change it.
 *   <li>Add a row to docs/configuration.md. {@code DocumentedSettingsTest} fails without one.
 * </ol>
 */
public final class Settings extends SparkSettings {
  /** The values of {@link #TRANSPORT}. */
  public enum TransportChoice {
    AUTO,
    UCX,
    NETTY
  }

  /** The values of {@link #GPU_STAGING}. */
  public enum Staging {
    AUTO,
    ALWAYS
  }

  // Constants, so that tools which run without Spark can use them.
  public static final String PLUGIN_CLASS = "io.busbar.BusbarPlugin";
  public static final String MANAGER_CLASS = "io.busbar.shuffle.BusbarShuffleManager";

  private static final String PREFIX = "spark.busbar.";

  public static final Setting<Boolean> ENABLED =
      Setting.flag(PREFIX + "enabled")
          .perJob("true", "When false, shuffles, SQL's plans and fits are stock Spark's.");
  public static final Setting<TransportChoice> TRANSPORT =
      Setting.choice(PREFIX + "transport", TransportChoice.class);
  public static final Setting<Path> UCX_HOME = Setting.path(PREFIX + "ucx.home");
  public static final Setting<Boolean> TRUSTED_NETWORK =
      Setting.flag(PREFIX + "ucx.trustedNetwork");
  public static final Setting<Integer> PORT = Setting.port(PREFIX + "port");
  public static final Setting<Integer> UCX_PORT = Setting.port(PREFIX + "ucx.port");
  public static final Setting<String> INTERFACE = Setting.name(PREFIX + "interface");
  public static final Setting<Integer> WORKERS = Setting.count(PREFIX + "workers", 16);
  public static final Setting<Long> MEMORY_LIMIT =
      Setting.bytes(PREFIX + "memory.limit", MemoryLimits.MIN_LIMIT_BYTES);
  public static final Setting<Long> GPU_MEMORY_LIMIT =
      Setting.bytes(PREFIX + "gpu.memory.limit", MemoryLimits.MIN_LIMIT_BYTES);
  public static final Setting<Staging> GPU_STAGING =
      Setting.choice(PREFIX + "gpu.staging", Staging.class);
  public static final Setting<Duration> TIMEOUT = Setting.duration(PREFIX + "timeout");

  private static final List<Setting<?>> OWN =
      List.of(
          ENABLED,
          TRANSPORT,
          UCX_HOME,
          TRUSTED_NETWORK,
          PORT,
          UCX_PORT,
          INTERFACE,
          WORKERS,
          MEMORY_LIMIT,
          GPU_MEMORY_LIMIT,
          GPU_STAGING,
          TIMEOUT);

  public Settings(SparkConf conf) {
    this(conf, OptionalInt.empty());
  }

  /**
   * For an executor. {@code grantedCores} is what its cluster manager gave it, if that is known.
   */
  Settings(SparkConf conf, OptionalInt grantedCores) {
    super(conf, grantedCores);
  }

  /** Returns an executor's settings, without waiting for its runtime to start. */
  public static Settings ofExecutor(SparkEnv env) {
    return new Settings(env.conf(), SparkNetwork.cores(env));
  }

  /** Returns these settings and those of every module. */
  public static List<Setting<?>> all() {
    return Stream.concat(
            OWN.stream(), PluginModule.ALL.stream().flatMap(module -> module.settings().stream()))
        .toList();
  }

  /** Throws for a bad value, and returns a warning for each key that Busbar does not know. */
  public List<String> check() {
    all().forEach(setting -> setting.in(conf()));
    return Arrays.stream(conf().getAll())
        .flatMap(pair -> unknownKeyWarning(pair._1()).stream())
        .toList();
  }

  /** Returns a warning if a key starts with {@code spark.busbar.} but is not a known setting. */
  public static Optional<String> unknownKeyWarning(String key) {
    if (!key.toLowerCase(Locale.ROOT).startsWith(PREFIX)) {
      return Optional.empty();
    }
    List<String> keys = all().stream().map(Setting::key).toList();
    if (keys.contains(key)) {
      return Optional.empty();
    }
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    String nearest =
        Collections.min(keys, Comparator.comparing(known -> distance.apply(known, key)));
    return Optional.of("Busbar has no setting " + key + ". Did you mean " + nearest + "?");
  }

  /** Returns whether both Busbar and one of its parts are enabled for this thread's job. */
  public static boolean isEnabledForJob(
      Setting<Boolean> part, SparkContext spark, Function<String, @Nullable String> session) {
    return ENABLED.forJob(spark, session).orElseThrow()
        && part.forJob(spark, session).orElseThrow();
  }

  /** Returns whether the application's own settings enable Busbar. A session may override them. */
  public boolean isEnabledAtStart() {
    return ENABLED.in(conf()).orElse(true);
  }

  public boolean hasPlugin() {
    return ((scala.collection.Seq<?>) declaredValue("spark.plugins")).contains(PLUGIN_CLASS);
  }

  /** Returns whether device memory must go through the host to reach another executor. */
  public boolean alwaysStagesThroughHost() {
    return GPU_STAGING.in(conf()).orElse(Staging.AUTO) == Staging.ALWAYS;
  }

  TransportChoice transport() {
    return TRANSPORT.in(conf()).orElse(TransportChoice.AUTO);
  }

  /**
   * Returns which networks UCX may use between hosts. UCX has no authentication or encryption, so
   * it gets none if Spark's security is on, unless the user trusts the network.
   */
  public UcxOptions.Network ucxNetwork() {
    if (TRUSTED_NETWORK.in(conf()).orElse(false)) {
      return UcxOptions.Network.ANY;
    }
    return Stream.of("spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled")
            .anyMatch(this::isOn)
        ? UcxOptions.Network.NONE
        : UcxOptions.Network.RDMA;
  }

  public Duration timeout() {
    return TIMEOUT
        .in(conf())
        .orElseGet(() -> Duration.ofSeconds(number("spark.network.timeout").longValue()));
  }

  /**
   * Returns the number of transport shards: by default one for every four cores, up to four. Each
   * takes a UCX port, so the default is one if the user has fixed the range of ports.
   */
  int transportWorkers() {
    boolean hasFixedPorts = UCX_PORT.in(conf()).orElse(0) != 0;
    return WORKERS.in(conf()).orElse(hasFixedPorts ? 1 : Math.min(4, (executorCores() + 3) / 4));
  }

  /** Returns whether stored output is charged to Spark's off-heap pool. */
  public boolean storeIsOffHeapPool() {
    return isOn("spark.memory.offHeap.enabled");
  }

  /** Returns the memory for bytes in transit between executors. See {@link MemoryLimits}. */
  public long transferBytes() {
    return new MemoryLimits(this).transferBytes();
  }

  /** Returns the memory for stored shuffle output. See {@link MemoryLimits}. */
  public long storeBytes() {
    return new MemoryLimits(this).storeBytes();
  }

  /** Returns a warning if {@link #MEMORY_LIMIT} exceeds the executor's memory overhead. */
  public Optional<String> memoryLimitWarning() {
    return new MemoryLimits(this).warning();
  }
}
