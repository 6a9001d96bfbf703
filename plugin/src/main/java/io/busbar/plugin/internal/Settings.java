package io.busbar.plugin.internal;

import io.busbar.plugin.internal.compat.SparkConfigEntries;
import io.busbar.plugin.internal.compat.SparkNetwork;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/**
 * The settings that all modules share, and typed access to Spark's own.
 *
 * <p>To add a setting, declare a {@link Setting} in the settings class of the module that reads it,
 * such as {@code ShuffleSettings}, and add it to that class's list and to docs/configuration.md.
 */
public final class Settings {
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
  private static final long MIB = 1 << 20;

  /** Fixed before Spark 4.0. */
  private static final long MIN_OVERHEAD_MIB = 384;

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
  public static final Setting<Long> MEMORY_LIMIT = Setting.bytes(PREFIX + "memory.limit", 8 * MIB);
  public static final Setting<Long> GPU_MEMORY_LIMIT =
      Setting.bytes(PREFIX + "gpu.memory.limit", 8 * MIB);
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

  private final SparkConf conf;
  private final OptionalInt grantedCores;

  public Settings(SparkConf conf) {
    this(conf, OptionalInt.empty());
  }

  /** For an executor, with the cores that its cluster manager gave it, if Spark tells. */
  Settings(SparkConf conf, OptionalInt grantedCores) {
    this.conf = conf;
    this.grantedCores = grantedCores;
  }

  /** Returns an executor's settings, without waiting for its runtime to start. */
  public static Settings ofExecutor(SparkEnv env) {
    return new Settings(env.conf(), SparkNetwork.cores(env));
  }

  public SparkConf conf() {
    return conf;
  }

  /** Returns these settings and those of every module. */
  public static List<Setting<?>> all() {
    return Stream.concat(
            OWN.stream(), PluginModule.ALL.stream().flatMap(module -> module.settings().stream()))
        .toList();
  }

  /** Throws for a bad value, and returns a warning for each key that Busbar does not know. */
  public List<String> check() {
    all().forEach(setting -> setting.in(conf));
    return Arrays.stream(conf.getAll()).flatMap(pair -> typoIn(pair._1()).stream()).toList();
  }

  /** Says so if a key looks like one of Busbar's, but is none. */
  public static Optional<String> typoIn(String key) {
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

  /** Returns whether Busbar, and one of its parts, are on for what this thread runs. */
  public static boolean isOnForJob(
      Setting<Boolean> part, SparkContext spark, Function<String, @Nullable String> session) {
    return ENABLED.forJob(spark, session).orElseThrow()
        && part.forJob(spark, session).orElseThrow();
  }

  /** Returns whether Busbar is on when the application starts. */
  public boolean startsOn() {
    return ENABLED.in(conf).orElse(true);
  }

  public boolean hasPlugin() {
    return ((scala.collection.Seq<?>) sparks("spark.plugins")).contains(PLUGIN_CLASS);
  }

  /** Returns whether device memory must go through the host to reach another executor. */
  public boolean alwaysStages() {
    return GPU_STAGING.in(conf).orElse(Staging.AUTO) == Staging.ALWAYS;
  }

  TransportChoice transport() {
    return TRANSPORT.in(conf).orElse(TransportChoice.AUTO);
  }

  /** Returns what UCX may use between hosts. It has no authentication or encryption. */
  public UcxOptions.Network ucxNetwork() {
    if (TRUSTED_NETWORK.in(conf).orElse(false)) {
      return UcxOptions.Network.ANY;
    }
    return Stream.of("spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled")
            .anyMatch(this::isOn)
        ? UcxOptions.Network.NONE
        : UcxOptions.Network.RDMA;
  }

  /** Returns one of Spark's flags. One that Spark reads without declaring it is off by default. */
  public boolean isOn(String sparkKey) {
    return (Boolean)
        SparkConfigEntries.read(conf, sparkKey)
            .orElseGet(() -> Boolean.valueOf(conf.get(sparkKey, "false").strip()));
  }

  /** Returns one of Spark's numbers, in the unit in which Spark declares it. */
  public Number number(String sparkKey) {
    return (Number) sparks(sparkKey);
  }

  public String text(String sparkKey) {
    return (String) sparks(sparkKey);
  }

  public Duration timeout() {
    return TIMEOUT
        .in(conf)
        .orElseGet(() -> Duration.ofSeconds(number("spark.network.timeout").longValue()));
  }

  /** Spark then refuses barrier stages. It ignores the setting in local mode. */
  public boolean allocatesDynamically() {
    return isOn("spark.dynamicAllocation.enabled")
        && (!conf.get("spark.master", "").matches("local(\\[.*)?")
            || isOn("spark.dynamicAllocation.testing"));
  }

  public int executorCores() {
    return grantedCores.orElseGet(() -> number("spark.executor.cores").intValue());
  }

  /**
   * Returns how many tasks an executor runs at once. From Spark 4.3 one may take part of a core.
   */
  public int taskSlots() {
    var taskCores = new BigDecimal(number("spark.task.cpus").toString());
    return Math.max(
        1, BigDecimal.valueOf(executorCores()).divide(taskCores, 0, RoundingMode.DOWN).intValue());
  }

  /** By default one for every four cores. Each takes a port, so a fixed range gets just one. */
  int transportWorkers() {
    boolean hasFixedPorts = UCX_PORT.in(conf).orElse(0) != 0;
    return WORKERS.in(conf).orElse(hasFixedPorts ? 1 : Math.min(4, (executorCores() + 3) / 4));
  }

  /** Returns how many more ports a server tries after its first. */
  int portRetries() {
    return conf.getInt("spark.port.maxRetries", conf.contains("spark.testing") ? 100 : 16);
  }

  /** Returns the memory for bytes on their way between executors: a quarter of the limit. */
  public long transferBytes() {
    long limit = hasContainer() ? Math.min(memoryLimit(), overheadMib() * MIB) : memoryLimit();
    return Math.min(512 * MIB, Math.max(8 * MIB, limit) / 4);
  }

  /** Returns the size of the container around a heap, if it has one. */
  OptionalLong containerBytes(long heapBytes) {
    long offHeap = storeIsOffHeapPool() ? number("spark.memory.offHeap.size").longValue() : 0;
    long pythonMib = conf.getSizeAsMb("spark.executor.pyspark.memory", "0");
    return hasContainer()
        ? OptionalLong.of(heapBytes + offHeap + (overheadMib() + pythonMib) * MIB)
        : OptionalLong.empty();
  }

  /** Says so if the user's limit is more than an executor has outside its heap. */
  public Optional<String> memoryObjection() {
    return storeIsOffHeapPool()
        ? Optional.empty()
        : MEMORY_LIMIT
            .in(conf)
            .filter(limit -> limit > overheadMib() * MIB)
            .map(
                limit ->
                    MEMORY_LIMIT.key()
                        + " is "
                        + limit / MIB
                        + " MiB, but an executor's memory overhead is only "
                        + overheadMib()
                        + " MiB.");
  }

  /** A standalone worker enforces no size, but its user may have stated one. */
  private boolean hasContainer() {
    String master = conf.get("spark.master", "");
    return master.matches("yarn|k8s.*")
        || (conf.contains("spark.executor.memoryOverhead") && !master.matches("local(\\[.*)?"));
  }

  /** Returns the memory for stored shuffle output. */
  public long storeBytes() {
    if (storeIsOffHeapPool() && MEMORY_LIMIT.in(conf).isEmpty()) {
      // Tasks can never evict Spark's storage region, so taking half of it cannot starve them.
      return (long)
          (number("spark.memory.offHeap.size").longValue()
              * number("spark.memory.storageFraction").doubleValue()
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
    return (Long)
        SparkConfigEntries.read(conf, "spark.executor.memoryOverhead")
            .orElseGet(
                () ->
                    Math.max(
                        (Long)
                            SparkConfigEntries.read(conf, "spark.executor.minMemoryOverhead")
                                .orElse(MIN_OVERHEAD_MIB),
                        (long)
                            (overheadFactor() * SparkContext$.MODULE$.executorMemoryInMb(conf))));
  }

  /** Kubernetes has a factor of its own, which it raises by itself for Python and R. */
  private double overheadFactor() {
    String general = "spark.executor.memoryOverheadFactor";
    double factor = number(general).doubleValue();
    return !conf.contains(general) && conf.get("spark.master", "").startsWith("k8s")
        ? conf.getDouble("spark.kubernetes.memoryOverheadFactor", factor)
        : factor;
  }

  private Object sparks(String key) {
    return SparkConfigEntries.read(conf, key)
        .orElseThrow(() -> new LinkageError("This Spark has no setting " + key));
  }
}
