package io.busbar.sql.internal;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.status.QueryNote;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;

/**
 * The rules' settings for one query. A job's local property takes precedence over its session's
 * setting.
 */
public record QuerySettings(SparkContext spark, SQLConf conf) {
  /** What Spark keeps of each heap for itself. */
  private static final long RESERVED_HEAP_BYTES = 300L << 20;

  public boolean enabled() {
    return Settings.isEnabledForJob(SqlSettings.ENABLED, spark, this::inSession);
  }

  public boolean filters() {
    return read(SqlSettings.FILTERS);
  }

  public long filterLimitBytes() {
    return read(SqlSettings.FILTER_LIMIT);
  }

  /** Returns how many bytes a scan must read, over all cores, to be worth delaying by one stage. */
  public double waitThresholdBytes() {
    return (double) read(SqlSettings.FILTER_WAIT) * spark.defaultParallelism();
  }

  public boolean hashJoin() {
    return read(SqlSettings.HASH_JOIN);
  }

  public boolean skipAggregate() {
    return read(SqlSettings.SKIP_AGGREGATE);
  }

  public boolean skipRepartitionSort() {
    return read(SqlSettings.SKIP_REPARTITION_SORT) && conf.sortBeforeRepartition();
  }

  public boolean isOn(Setting<Boolean> rule) {
    return read(rule);
  }

  /** Spark's operators then have more memory than Busbar's, which work on the heap. */
  public boolean hasMostMemoryOffHeap() {
    var settings = new Settings(spark.conf());
    return settings.isOn("spark.memory.offHeap.enabled")
        && settings.number("spark.memory.offHeap.size").doubleValue()
            > spark.executorMemory()
                * 1048576.0
                * settings.number("spark.memory.fraction").doubleValue();
  }

  public long partitionStepBytes() {
    return read(SqlSettings.PARTITION_STEP);
  }

  public long skewThresholdBytes() {
    return read(SqlSettings.SKEW_THRESHOLD);
  }

  public long broadcastThresholdBytes() {
    return read(SqlSettings.BROADCAST_THRESHOLD);
  }

  public SqlSettings.Choice broadcastChoice() {
    return read(SqlSettings.BROADCAST_CHOICE);
  }

  /** Returns the heap of an executor. */
  public long executorHeapBytes() {
    return spark.isLocal() ? Runtime.getRuntime().maxMemory() : (long) spark.executorMemory() << 20;
  }

  /**
   * Returns the memory that Spark gives a task's operators while all slots of its executor work.
   */
  public long taskMemoryBytes() {
    var settings = new Settings(spark.conf());
    double cores =
        spark.isLocal()
            ? spark.defaultParallelism()
            : settings.number("spark.executor.cores").doubleValue();
    double slots = Math.max(1, cores / settings.number("spark.task.cpus").doubleValue());
    double share = settings.number("spark.memory.fraction").doubleValue();
    return (long) ((executorHeapBytes() - RESERVED_HEAP_BYTES) * share / slots);
  }

  /**
   * Adds a sentence to what the tab says of the running query. It may name columns, but must hold
   * no value from a row.
   */
  public void explain(String sentence) {
    QueryNote.post(spark, sentence);
  }

  public long operatorLimitBytes() {
    return read(SqlSettings.SPILL_THRESHOLD);
  }

  /**
   * Reads every setting, so that an invalid value fails the query instead of counting as a failed
   * rule.
   */
  public void check() {
    SqlSettings.ALL.forEach(this::read);
  }

  private <T> T read(Setting<T> setting) {
    return setting.forJob(spark, this::inSession).orElseThrow();
  }

  private @Nullable String inSession(String key) {
    return conf.getConfString(key, null);
  }
}
