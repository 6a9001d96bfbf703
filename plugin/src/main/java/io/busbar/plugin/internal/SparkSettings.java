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

  /** Returns one of Spark's flags. One that Spark reads without declaring it is off by default. */
  public boolean isOn(String sparkKey) {
    return (Boolean)
        SparkConfigEntries.read(conf, sparkKey)
            .orElseGet(() -> Boolean.valueOf(conf.get(sparkKey, "false").strip()));
  }

  /** Returns one of Spark's numbers, in the unit in which Spark declares it. */
  public Number number(String sparkKey) {
    return (Number) declaredValue(sparkKey);
  }

  public String text(String sparkKey) {
    return (String) declaredValue(sparkKey);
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

  /** Returns how many more ports a server tries after its first. */
  int portRetries() {
    return conf.getInt("spark.port.maxRetries", conf.contains("spark.testing") ? 100 : 16);
  }

  Object declaredValue(String key) {
    return SparkConfigEntries.read(conf, key)
        .orElseThrow(() -> new LinkageError("This Spark has no setting " + key));
  }
}
