package io.busbar.sql.internal;

import io.busbar.plugin.internal.Setting;
import java.util.List;

/** The settings of the SQL rules. docs/configuration.md describes each. */
public final class SqlSettings {
  /** The values of {@link #BROADCAST_CHOICE}. */
  public enum Choice {
    AUTO,
    ALWAYS,
    NEVER
  }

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

  public static final Setting<Boolean> SORT =
      Setting.flag("spark.busbar.sql.sort.enabled")
          .perJob("true", "Whether Busbar's sorter replaces Spark's.");
  public static final Setting<Boolean> AGGREGATE =
      Setting.flag("spark.busbar.sql.aggregate.enabled")
          .perJob(
              "true", "Whether Busbar computes the aggregates that Spark sorts or expands for.");
  public static final Setting<Boolean> TOP_ROWS =
      Setting.flag("spark.busbar.sql.topRows.enabled")
          .perJob("true", "Whether Busbar finds the top rows of each key.");
  public static final Setting<Boolean> WINDOW =
      Setting.flag("spark.busbar.sql.window.enabled")
          .perJob("true", "Whether Busbar computes ranks, lags and running totals in one pass.");
  public static final Setting<Boolean> DECIMALS =
      Setting.flag("spark.busbar.sql.decimals.enabled")
          .perJob("true", "Whether aggregates compute decimals in 64 and 128 bits.");
  public static final Setting<Boolean> RANGE_SAMPLE =
      Setting.flag("spark.busbar.sql.rangeSample.enabled")
          .perJob(
              "true", "Whether the sample of a range shuffle computes only what its keys need.");
  public static final Setting<Boolean> PARTITION_AT_A_TIME =
      Setting.flag("spark.busbar.sql.partitionAtATime.enabled")
          .perJob("true", "Whether a task hashes or sorts its partitions one after another.");
  public static final Setting<Long> PARTITION_STEP =
      Setting.bytes("spark.busbar.sql.partitionAtATime.size", 1)
          .perJob("1m", "The least shuffled bytes that a task hashes or sorts at a time.");
  public static final Setting<Long> SPILL_THRESHOLD =
      Setting.bytes("spark.busbar.sql.spillThreshold", 1)
          .perJob(
              "16g", "The memory at which a sort or an aggregate spills, even if Spark has more.");

  public static final Setting<Boolean> SKEW =
      Setting.flag("spark.busbar.sql.skew.enabled")
          .perJob("true", "Whether joins and windows split the partitions of hot keys.");

  public static final Setting<Long> SKEW_THRESHOLD =
      Setting.bytes("spark.busbar.sql.skew.threshold", 1)
          .perJob("8m", "The least shuffled bytes of a partition that is split.");

  public static final Setting<Boolean> PARTITION_COUNT =
      Setting.flag("spark.busbar.sql.partitionCount.enabled")
          .perJob(
              "true", "Whether large shuffles get more partitions, and tasks that fit in memory.");

  public static final Setting<Boolean> BROADCAST =
      Setting.flag("spark.busbar.sql.broadcast.enabled")
          .perJob("true", "Whether the executors build a large broadcast, without the driver.");

  public static final Setting<Long> BROADCAST_THRESHOLD =
      Setting.bytes("spark.busbar.sql.broadcast.threshold", 0, 256 * MIB)
          .perJob("32m", "The bytes of rows above which the executors build a broadcast.");

  public static final Setting<Choice> BROADCAST_CHOICE =
      Setting.choice("spark.busbar.sql.broadcast.choice", Choice.class)
          .perJob("auto", "When a join broadcasts a side that is over Spark's threshold.");

  static final List<Setting<?>> ALL =
      List.of(
          ENABLED,
          FILTERS,
          FILTER_LIMIT,
          FILTER_WAIT,
          HASH_JOIN,
          SKIP_AGGREGATE,
          SKIP_REPARTITION_SORT,
          SORT,
          AGGREGATE,
          TOP_ROWS,
          WINDOW,
          DECIMALS,
          RANGE_SAMPLE,
          PARTITION_AT_A_TIME,
          PARTITION_STEP,
          SPILL_THRESHOLD,
          SKEW,
          SKEW_THRESHOLD,
          PARTITION_COUNT,
          BROADCAST,
          BROADCAST_THRESHOLD,
          BROADCAST_CHOICE);

  private SqlSettings() {}
}
