package io.busbar.sql.internal.rules.plan;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.internal.SQLConf;

/** The rules' settings for one query. A job's local property wins over its session's setting. */
public record SqlSettings(SparkContext spark, SQLConf conf) {
  public boolean enabled() {
    return read(Settings.SQL_ENABLED, true);
  }

  public boolean filters() {
    return read(Settings.SQL_FILTERS, true);
  }

  public long filterLimitBytes() {
    return read(Settings.SQL_FILTER_LIMIT, 32L << 20);
  }

  /** Returns the input, over all cores, that makes it worth waiting for one more stage. */
  public double bytesWorthAWait() {
    return (double) read(Settings.SQL_FILTER_WAIT, 4L << 20) * spark.defaultParallelism();
  }

  public boolean hashJoin() {
    return read(Settings.SQL_HASH_JOIN, true);
  }

  public boolean skipAggregate() {
    return read(Settings.SQL_SKIP_AGGREGATE, true);
  }

  public boolean skipRepartitionSort() {
    return read(Settings.SQL_SKIP_REPARTITION_SORT, true) && conf.sortBeforeRepartition();
  }

  /** Throws for a bad value. */
  public void check() {
    filters();
    filterLimitBytes();
    bytesWorthAWait();
    hashJoin();
    skipAggregate();
    skipRepartitionSort();
  }

  private <T> T read(Setting<T> setting, T otherwise) {
    return setting
        .parse(spark.getLocalProperty(setting.key()))
        .or(() -> setting.parse(conf.getConfString(setting.key(), null)))
        .orElse(otherwise);
  }
}
