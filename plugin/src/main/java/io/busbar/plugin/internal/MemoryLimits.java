package io.busbar.plugin.internal;

import io.busbar.plugin.internal.compat.SparkConfigEntries;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext$;

/**
 * Works out an executor's memory sizes outside the heap from its settings.
 *
 * <pre>
 * container = heap + memory overhead + Spark's off-heap pool + PySpark's memory
 * limit     = spark.busbar.memory.limit, by default a third of the memory overhead
 * transfers = a quarter of the limit, at most 512 MiB
 * store     = limit - transfers
 * </pre>
 */
final class MemoryLimits {
  private static final long MIB = 1 << 20;
  static final long MIN_LIMIT_BYTES = 8 * MIB;

  /** Spark's minimum memory overhead, which became a setting only in Spark 4.0. */
  private static final long MIN_OVERHEAD_MIB = 384;

  private final Settings settings;
  private final SparkConf conf;

  MemoryLimits(Settings settings) {
    this.settings = settings;
    conf = settings.conf();
  }

  /** Returns the memory for bytes in transit between executors. */
  long transferBytes() {
    long limit = hasContainer() ? Math.min(memoryLimit(), overheadMib() * MIB) : memoryLimit();
    return Math.min(512 * MIB, Math.max(MIN_LIMIT_BYTES, limit) / 4);
  }

  /** Returns the size of the executor's container, or nothing if no size is enforced or stated. */
  OptionalLong containerBytes(long heapBytes) {
    long offHeap =
        settings.storeIsOffHeapPool()
            ? settings.number("spark.memory.offHeap.size").longValue()
            : 0;
    long pythonMib = conf.getSizeAsMb("spark.executor.pyspark.memory", "0");
    return hasContainer()
        ? OptionalLong.of(heapBytes + offHeap + (overheadMib() + pythonMib) * MIB)
        : OptionalLong.empty();
  }

  /** Returns a warning if the user's limit is more than the executor's memory overhead. */
  Optional<String> warning() {
    return settings.storeIsOffHeapPool()
        ? Optional.empty()
        : Settings.MEMORY_LIMIT
            .in(conf)
            .filter(limit -> limit > overheadMib() * MIB)
            .map(
                limit ->
                    Settings.MEMORY_LIMIT.key()
                        + " is "
                        + limit / MIB
                        + " MiB, but an executor's memory overhead is only "
                        + overheadMib()
                        + " MiB.");
  }

  /**
   * YARN and Kubernetes enforce a size. A standalone worker does not, so there the executor counts
   * as having one only if the user has set the memory overhead.
   */
  private boolean hasContainer() {
    String master = conf.get("spark.master", "");
    return master.matches("yarn|k8s.*")
        || (conf.contains("spark.executor.memoryOverhead") && !master.matches("local(\\[.*)?"));
  }

  /** Returns the memory for stored shuffle output. */
  long storeBytes() {
    if (settings.storeIsOffHeapPool() && Settings.MEMORY_LIMIT.in(conf).isEmpty()) {
      // Execution memory never evicts Spark's storage region, so taking half cannot starve tasks.
      return (long)
          (settings.number("spark.memory.offHeap.size").longValue()
              * settings.number("spark.memory.storageFraction").doubleValue()
              / 2);
    }
    return memoryLimit() - transferBytes();
  }

  /**
   * The default is a third of the overhead, so that stored output gets a quarter of the overhead.
   */
  private long memoryLimit() {
    return Settings.MEMORY_LIMIT
        .in(conf)
        .orElseGet(() -> Math.max(MIN_LIMIT_BYTES, overheadMib() * MIB / 3));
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

  /** Kubernetes has its own overhead factor, which Spark raises for Python and R applications. */
  private double overheadFactor() {
    String general = "spark.executor.memoryOverheadFactor";
    double factor = settings.number(general).doubleValue();
    return !conf.contains(general) && conf.get("spark.master", "").startsWith("k8s")
        ? conf.getDouble("spark.kubernetes.memoryOverheadFactor", factor)
        : factor;
  }
}
