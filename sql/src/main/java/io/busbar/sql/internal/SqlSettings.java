package io.busbar.sql.internal;

import io.busbar.plugin.internal.Setting;
import java.util.List;

/** The settings of the SQL rules. docs/configuration.md describes each. */
public final class SqlSettings {
  private static final long MIB = 1 << 20;

  public static final Setting<Boolean> ENABLED =
      Setting.flag("spark.busbar.sql.enabled")
          .perJob("true", "When false, SQL's plans are stock Spark's.");
  public static final Setting<Boolean> FILTERS =
      Setting.flag("spark.busbar.sql.filters.enabled")
          .perJob("true", "Whether a join's keys filter its other side before that is shuffled.");
  public static final Setting<Long> FILTER_LIMIT =
      Setting.bytes("spark.busbar.sql.filters.limit", MIB, 1024 * MIB)
          .perJob("32m", "The most memory that one filter of a join takes.");
  public static final Setting<Long> FILTER_WAIT =
      Setting.bytes("spark.busbar.sql.filters.waitThreshold", 0)
          .perJob("4m", "The bytes that a scan must read, for each core, to wait for a filter.");
  public static final Setting<Boolean> HASH_JOIN =
      Setting.flag("spark.busbar.sql.hashJoin.enabled")
          .perJob("true", "Whether merge joins become hash joins where that pays.");
  public static final Setting<Boolean> SKIP_AGGREGATE =
      Setting.flag("spark.busbar.sql.skipPartialAggregate.enabled")
          .perJob("true", "Whether a partial aggregate is skipped until its keys repeat.");
  public static final Setting<Boolean> SKIP_REPARTITION_SORT =
      Setting.flag("spark.busbar.sql.skipRepartitionSort.enabled")
          .perJob("true", "Whether repartition(n) skips its sort for rows that come from files.");

  static final List<Setting<?>> ALL =
      List.of(
          ENABLED,
          FILTERS,
          FILTER_LIMIT,
          FILTER_WAIT,
          HASH_JOIN,
          SKIP_AGGREGATE,
          SKIP_REPARTITION_SORT);

  private SqlSettings() {}
}
