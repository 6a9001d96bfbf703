package io.busbar.sql.internal.planner.partition;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Has a task whose rows would not fit in its memory compute its partitions in steps that do, so
 * that its sorts and hash tables do not spill.
 *
 * <p>The last stage of a query writes a file for each task. So if {@link PartitionCountRule} has
 * added partitions, that stage still gets as many tasks as on stock Spark.
 */
public final class TaskMemoryRule {
  /**
   * A step's rows take this part of a task's memory. Keys, tables and the next shuffle take more.
   */
  private static final int TASK_MEMORY_PER_STEP = 3;

  private TaskMemoryRule() {}

  public static SparkPlan apply(SparkPlan stage, QuerySettings settings) {
    // A stage with a split partition already has tasks of its own choosing.
    boolean isLast =
        !(stage instanceof Exchange) && !Plans.any(stage, SplitSkewExec.class::isInstance);
    if (isLast
        && PartitionCountRule.mayChooseCount(settings.conf())
        && !Plans.any(stage, Exchanges::needsShuffle)) {
      return withSparksLocalReads(stage);
    }
    return KeyedOperators.rewrite(
        stage,
        (part, needsOrder) ->
            ShuffleRead.below(part)
                .filter(reads -> reads.stream().allMatch(TaskMemoryRule::isByKey))
                .filter(reads -> mayRunInSteps(part, needsOrder))
                .map(reads -> inSteps(part, reads, isLast, settings))
                .orElse(part));
  }

  /**
   * Spark's own hash join frees its table only when the task ends, so steps would pile tables up.
   */
  static boolean mayRunInSteps(SparkPlan part, boolean needsOrder) {
    return !needsOrder
        && FreeLayout.isMarked(part)
        && KeyedOperators.keepsPartitionsApart(part)
        && Plans.stageNodes(part).noneMatch(ShuffledHashJoinExec.class::isInstance);
  }

  public static double advisoryBytes(SQLConf conf) {
    return ((Long) conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES())).doubleValue();
  }

  /**
   * For a shuffle whose join has become a broadcast join. Stock Spark reads it in at most 200
   * tasks.
   */
  private static SparkPlan withSparksLocalReads(SparkPlan node) {
    int count = PartitionCountRule.SPARKS_COUNT;
    return node instanceof AQEShuffleReadExec read
            && read.isLocalRead()
            && read.partitionSpecs().size() > count
            && read.child().outputPartitioning().numPartitions() > count
        ? new CoalesceExec(count, read)
        : Plans.mapChildren(node, TaskMemoryRule::withSparksLocalReads);
  }

  private static boolean isByKey(ShuffleRead read) {
    Partitioning partitioning = read.stage().outputPartitioning();
    return read.isPlanned()
        && (partitioning.getClass() == HashPartitioning.class
            || partitioning instanceof RangePartitioning);
  }

  private static SparkPlan inSteps(
      SparkPlan part, List<ShuffleRead> reads, boolean isLast, QuerySettings settings) {
    long[] bytes = ShuffleRead.totalBytes(reads);
    boolean isRaised =
        bytes.length > PartitionCountRule.SPARKS_COUNT
            && PartitionCountRule.mayChooseCount(settings.conf());
    if (isRaised) {
      settings.explain(
          "A large shuffle has "
              + bytes.length
              + " partitions in place of 200, since spark.sql.shuffle.partitions is not set.");
    }
    List<PartitionRange> tasks =
        isRaised && isLast ? sparksTasks(bytes, settings) : reads.get(0).tasks();
    double rowBytes =
        reads.stream()
            .mapToDouble(read -> read.stage().getRuntimeStatistics().sizeInBytes().doubleValue())
            .sum();
    double compression = Math.max(1, rowBytes / Math.max(1, Arrays.stream(bytes).sum()));
    double stepBytes = (double) settings.taskMemoryBytes() / TASK_MEMORY_PER_STEP / compression;
    List<List<PartitionRange>> steps =
        tasks.stream().map(task -> task.cut(bytes, stepBytes)).toList();
    if (steps.stream().allMatch(task -> task.size() == 1)) {
      return tasks.equals(reads.get(0).tasks()) ? part : ShuffleRead.reading(part, tasks);
    }
    settings.explain("Tasks that would not fit in memory computed their partitions in steps.");
    return PartitionAtATimeExec.of(part, steps, false);
  }

  /** Merges the partitions into 200, and then those as adaptive execution does. */
  private static List<PartitionRange> sparksTasks(long[] bytes, QuerySettings settings) {
    int count = PartitionCountRule.SPARKS_COUNT;
    IntUnaryOperator first = merged -> merged * bytes.length / count;
    long[] merged =
        IntStream.range(0, count)
            .mapToLong(
                i -> new PartitionRange(first.applyAsInt(i), first.applyAsInt(i + 1)).sum(bytes))
            .toArray();
    SQLConf conf = settings.conf();
    Option<Object> minTasks = conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_NUM());
    boolean fillsCores = (Boolean) conf.getConf(SQLConf.COALESCE_PARTITIONS_PARALLELISM_FIRST());
    double tasks =
        minTasks.isDefined()
            ? (Integer) minTasks.get()
            : fillsCores ? settings.spark().defaultParallelism() : 1;
    double taskBytes =
        Math.max(
            Math.min(Math.ceil(Arrays.stream(bytes).sum() / tasks), advisoryBytes(conf)),
            (Long) conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE()));
    return new PartitionRange(0, count)
        .cut(merged, taskBytes).stream()
            .map(
                task ->
                    new PartitionRange(
                        first.applyAsInt(task.start()), first.applyAsInt(task.end())))
            .toList();
  }
}
