package io.busbar.plugin.internal;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.SparkConf;
import scala.Tuple2;

/** Busbar's settings, with their defaults. docs/configuration.md describes each. */
public final class Settings {
  /** The values of {@link #TRANSPORT}. */
  public enum TransportChoice {
    AUTO,
    UCX,
    NETTY
  }

  /** The values of {@link #SHUFFLE_COMPRESS}. */
  public enum Compression {
    AUTO,
    ALWAYS,
    NEVER
  }

  /** The values of {@link #COLLECTIVES_ALGORITHM}. */
  public enum AllReduce {
    AUTO,
    BUTTERFLY,
    HALVING_DOUBLING,
    RING,
    DIRECT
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
  private static final long MIB = 1 << 20;

  public static final Setting<TransportChoice> TRANSPORT =
      Setting.choice(PREFIX + "transport", TransportChoice.class);
  public static final Setting<Path> UCX_HOME = Setting.path(PREFIX + "ucx.home");
  public static final Setting<Boolean> TRUSTED_NETWORK =
      Setting.flag(PREFIX + "ucx.trustedNetwork");
  public static final Setting<Integer> PORT = Setting.port(PREFIX + "port");
  public static final Setting<Integer> UCX_PORT = Setting.port(PREFIX + "ucx.port");
  public static final Setting<String> INTERFACE = Setting.name(PREFIX + "interface");
  public static final Setting<Long> MEMORY_LIMIT = Setting.bytes(PREFIX + "memory.limit", 8 * MIB);
  public static final Setting<Long> GPU_MEMORY_LIMIT =
      Setting.bytes(PREFIX + "gpu.memory.limit", 8 * MIB);
  public static final Setting<Staging> GPU_STAGING =
      Setting.choice(PREFIX + "gpu.staging", Staging.class);
  public static final Setting<Duration> TIMEOUT = Setting.duration(PREFIX + "timeout");
  public static final Setting<Duration> COLLECTIVES_TIMEOUT =
      Setting.duration(PREFIX + "collectives.timeout");
  public static final Setting<Duration> SLOT_TIMEOUT =
      Setting.duration(PREFIX + "collectives.slotTimeout");
  public static final Setting<AllReduce> COLLECTIVES_ALGORITHM =
      Setting.choice(PREFIX + "collectives.algorithm", AllReduce.class);
  public static final Setting<Boolean> COLLECTIVES_DETERMINISTIC =
      Setting.flag(PREFIX + "collectives.deterministic");
  public static final Setting<Path> COLLECTIVES_TIMELINE =
      Setting.path(PREFIX + "collectives.timeline");
  public static final Setting<Boolean> SHUFFLE_ENABLED = Setting.flag(PREFIX + "shuffle.enabled");
  public static final Setting<Compression> SHUFFLE_COMPRESS =
      Setting.choice(PREFIX + "shuffle.compress", Compression.class);

  static final List<Setting<?>> ALL =
      List.of(
          TRANSPORT,
          UCX_HOME,
          TRUSTED_NETWORK,
          PORT,
          UCX_PORT,
          INTERFACE,
          MEMORY_LIMIT,
          GPU_MEMORY_LIMIT,
          GPU_STAGING,
          TIMEOUT,
          COLLECTIVES_TIMEOUT,
          SLOT_TIMEOUT,
          COLLECTIVES_ALGORITHM,
          COLLECTIVES_DETERMINISTIC,
          COLLECTIVES_TIMELINE,
          SHUFFLE_ENABLED,
          SHUFFLE_COMPRESS);

  private final SparkConf conf;

  public Settings(SparkConf conf) {
    this.conf = conf;
  }

  public SparkConf conf() {
    return conf;
  }

  /** Throws for a bad value, and returns a warning for each key that Busbar does not know. */
  public List<String> check() {
    ALL.forEach(setting -> setting.in(conf));
    List<String> keys = ALL.stream().map(Setting::key).toList();
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    return Arrays.stream(conf.getAll())
        .map(Tuple2::_1)
        .filter(key -> key.toLowerCase(Locale.ROOT).startsWith(PREFIX) && !keys.contains(key))
        .map(
            key ->
                "Busbar has no setting "
                    + key
                    + ". Did you mean "
                    + Collections.min(
                        keys, Comparator.comparing(known -> distance.apply(known, key)))
                    + "?")
        .toList();
  }

  public boolean hasPlugin() {
    return Stream.of("spark.plugins", "spark.plugins.defaultList")
        .flatMap(key -> Stream.of(conf.get(key, "").split(",", -1)))
        .anyMatch(name -> name.strip().equals(PLUGIN_CLASS));
  }

  TransportChoice transport() {
    return TRANSPORT.in(conf).orElse(TransportChoice.AUTO);
  }

  /** Returns whether UCX may use the network: it has no authentication or encryption. */
  public boolean ucxMayUseNetwork() {
    return TRUSTED_NETWORK.in(conf).orElse(false)
        || Stream.of("spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled")
            .noneMatch(this::isOn);
  }

  /** Returns whether one of Spark's flags that are off by default is on. */
  public boolean isOn(String sparkKey) {
    return Boolean.parseBoolean(conf.get(sparkKey, "false").strip());
  }

  public Duration timeout() {
    return TIMEOUT
        .in(conf)
        .orElseGet(
            () -> Duration.ofSeconds(conf.getTimeAsSeconds("spark.network.timeout", "120s")));
  }

  public Duration collectivesTimeout() {
    return COLLECTIVES_TIMEOUT.in(conf).orElse(Duration.ofMinutes(30));
  }

  /** Returns how long a barrier stage waits for slots. */
  public Duration slotTimeout() {
    return SLOT_TIMEOUT.in(conf).orElse(Duration.ofSeconds(10));
  }

  public int executorCores() {
    return conf.getInt("spark.executor.cores", Runtime.getRuntime().availableProcessors());
  }

  /** Returns the memory for bytes on their way between executors: a quarter of the limit. */
  public long transferBytes() {
    return Math.min(512 * MIB, memoryLimit() / 4);
  }

  /** Returns the memory for stored shuffle output. */
  public long storeBytes() {
    if (storeIsOffHeapPool() && MEMORY_LIMIT.in(conf).isEmpty()) {
      // Tasks can never evict Spark's storage region, so taking half of it cannot starve them.
      return (long)
          (conf.getSizeAsBytes("spark.memory.offHeap.size", "0")
              * conf.getDouble("spark.memory.storageFraction", 0.5)
              / 2);
    }
    return memoryLimit() - transferBytes();
  }

  /** Returns whether stored output is charged to Spark's off-heap pool. */
  public boolean storeIsOffHeapPool() {
    return isOn("spark.memory.offHeap.enabled");
  }

  /** By default a third of the overhead, so that stored output takes a quarter of it. */
  private long memoryLimit() {
    return MEMORY_LIMIT.in(conf).orElseGet(() -> Math.max(8 * MIB, overheadMib() * MIB / 3));
  }

  private long overheadMib() {
    if (conf.contains("spark.executor.memoryOverhead")) {
      return conf.getSizeAsMb("spark.executor.memoryOverhead");
    }
    double factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1);
    return Math.max(
        conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"),
        (long) (factor * conf.getSizeAsMb("spark.executor.memory", "1g")));
  }
}
