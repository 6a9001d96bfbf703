package io.busbar.plugin.internal;

import io.busbar.plugin.internal.compat.SparkConfigEntries;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.OptionalInt;
import org.apache.spark.SparkConf;

/**
 * Typed access to Spark's own settings, with Spark's units, defaults and deprecated names. {@link
 * Settings} adds Busbar's.
 */
public abstract class SparkSettings {
  private final SparkConf conf;
  private final OptionalInt grantedCores;

  SparkSettings(SparkConf conf, OptionalInt grantedCores) {
    this.conf = conf;
    this.grantedCores = grantedCores;
  }

  public SparkConf conf() {
    return conf;
  }

  /**
   * Returns one of Spark's boolean settings. The default is false for a key that Spark reads
   * without declaring it.
   */
  public boolean isOn(String sparkKey) {
    return (Boolean)
        SparkConfigEntries.read(conf, sparkKey)
            .orElseGet(() -> Boolean.valueOf(conf.get(sparkKey, "false").strip()));
  }

  /** Returns one of Spark's numeric settings, in the unit in which Spark declares it. */
  public Number number(String sparkKey) {
    return (Number) declaredValue(sparkKey);
  }

  public String text(String sparkKey) {
    return (String) declaredValue(sparkKey);
  }

  /**
   * Returns whether dynamic allocation is in effect, under which Spark rejects barrier stages.
   * Spark ignores the setting in local mode.
   */
  public boolean usesDynamicAllocation() {
    return isOn("spark.dynamicAllocation.enabled")
        && (!conf.get("spark.master", "").matches("local(\\[.*)?")
            || isOn("spark.dynamicAllocation.testing"));
  }

  public int executorCores() {
    return grantedCores.orElseGet(() -> number("spark.executor.cores").intValue());
  }

  /**
   * Returns how many tasks an executor runs at once. From Spark 4.3, {@code spark.task.cpus} may be
   * a fraction.
   */
  public int taskSlots() {
    var taskCores = new BigDecimal(number("spark.task.cpus").toString());
    return Math.max(
        1, BigDecimal.valueOf(executorCores()).divide(taskCores, 0, RoundingMode.DOWN).intValue());
  }

  /** Returns how many more ports a server tries after its first. */
  int portRetries() {
    return conf.getInt("spark.port.maxRetries", conf.contains("spark.testing") ? 100 : 16);
  }

  Object declaredValue(String key) {
    return SparkConfigEntries.read(conf, key)
        .orElseThrow(() -> new LinkageError("This Spark has no setting " + key));
  }
}
