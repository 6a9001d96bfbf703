package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.FreeOrder;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;

/**
 * Runs an operator on a few of its task's partitions at a time.
 *
 * <p>Adaptive execution gives each task many small partitions. They share no key, so a hash join or
 * a hash aggregate can take them one after another, with a table that fits the processor's cache.
 * The partitions of a range shuffle are in order, so a sort can do the same.
 */
public final class PartitionAtATimeRule {
  /**
   * A step fetches from every map task. Its blocks should be this many times smaller than the step
   * at most.
   */
  private static final int MAPS_PER_STEP = 128;

  private static final Set<Class<?>> ROW_BY_ROW =
      Set.of(
          ProjectExec.class,
          FilterExec.class,
          AQEShuffleReadExec.class,
          ShuffleQueryStageExec.class);

  private final Predicate<SparkPlan> isHashJoin;
  private final long stepBytes;

  private PartitionAtATimeRule(Predicate<SparkPlan> isHashJoin, long stepBytes) {
    this.isHashJoin = isHashJoin;
    this.stepBytes = stepBytes;
  }

  /** {@code isHashJoin} finds the joins whose order is known to be free. */
  public static SparkPlan apply(
      SparkPlan stage, Predicate<SparkPlan> isHashJoin, QuerySettings settings) {
    return new PartitionAtATimeRule(isHashJoin, settings.partitionStepBytes()).rewrite(stage);
  }

  private SparkPlan rewrite(SparkPlan node) {
    Optional<SparkPlan> stepped =
        gains(node)
            ? ShuffleRead.alike(ShuffleRead.inputsOf(node)).flatMap(reads -> inSteps(node, reads))
            : Optional.empty();
    return stepped.orElseGet(() -> Plans.mapChildren(node, this::rewrite));
  }

  private boolean gains(SparkPlan node) {
    if (roleOf(node) == Role.SORT && node instanceof SortExec sort) {
      return sort.global()
          && ShuffleRead.of(sort.child())
              .filter(read -> read.stage().outputPartitioning() instanceof RangePartitioning)
              .isPresent()
          && !Hazard.of(node).contains(Hazard.OPAQUE);
    }
    return hashesWholeGroups(node) && Plans.stageNodes(node).allMatch(this::keepsPartitionsApart);
  }

  private boolean hashesWholeGroups(SparkPlan node) {
    return isHashJoin.test(node)
        || (FreeOrder.isMarked(node)
            && node instanceof HashAggregateExec aggregate
            && aggregate.requiredChildDistributionExpressions().exists(key -> !key.isEmpty()));
  }

  private boolean keepsPartitionsApart(SparkPlan node) {
    return Plans.isExchange(node)
        ? node.outputPartitioning() instanceof HashPartitioning
        : (ROW_BY_ROW.contains(node.getClass()) || hashesWholeGroups(node))
            && !Hazard.of(node).contains(Hazard.OPAQUE);
  }

  private Optional<SparkPlan> inSteps(SparkPlan node, List<ShuffleRead> reads) {
    long[] bytes = ShuffleRead.totalBytes(reads);
    int maps = reads.stream().mapToInt(read -> read.stage().shuffle().numMappers()).sum();
    double minBytes = stepBytes * Math.max(1.0, (double) maps / MAPS_PER_STEP);
    List<List<PartitionRange>> tasks =
        reads.get(0).tasks().stream().map(task -> steps(task, bytes, minBytes)).toList();
    return tasks.stream().mapToInt(List::size).sum() < 2 * tasks.size()
        ? Optional.empty()
        : Optional.of(PartitionAtATimeExec.of(node, tasks, true));
  }

  private static List<PartitionRange> steps(PartitionRange task, long[] bytes, double minBytes) {
    List<PartitionRange> steps = new ArrayList<>();
    int start = task.start();
    long size = 0;
    for (int partition = start; partition < task.end() - 1; partition++) {
      size += bytes[partition];
      if (size >= minBytes) {
        steps.add(new PartitionRange(start, partition + 1));
        start = partition + 1;
        size = 0;
      }
    }
    steps.add(new PartitionRange(start, task.end()));
    return steps;
  }
}
