package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.FreeOrder;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;

/**
 * Gives each range shuffle a cheaper way to its sample. Spark finds the boundaries of the
 * partitions by computing the shuffle's whole input an extra time. The boundaries decide only how
 * even the partitions are, and never which rows come out or in what order.
 */
public final class RangeSampleRule {
  private RangeSampleRule() {}

  /** Takes a stage of an adaptive plan. */
  public static SparkPlan apply(SparkPlan stage, QuerySettings settings) {
    if (roleOf(stage) != Role.SHUFFLE
        || !(stage.outputPartitioning() instanceof RangePartitioning ranges)
        || ranges.numPartitions() < 2
        || !Plans.stageInputs(Plans.child(stage)).noneMatch(Exchange.class::isInstance)
        || Plans.stageNodes(Plans.child(stage))
            .anyMatch(node -> roleOf(node) == Role.OBSERVER || node instanceof SplitSkewExec)) {
      return stage;
    }
    // Fewer samples may give fewer partitions. That is harmless only where Spark coalesces them
    // anyway.
    boolean mayThin =
        FreeOrder.isMarked(stage)
            && settings.conf().coalesceShufflePartitionsEnabled()
            && ((ShuffleExchangeExec) stage).shuffleOrigin().equals(ENSURE_REQUIREMENTS$.MODULE$);
    var sample =
        new SamplePlan(
            list(ranges.references().toSeq()),
            mayThin ? settings.waitThresholdBytes() : Double.POSITIVE_INFINITY);
    return sample.over(Plans.child(stage)).isPresent()
        ? Plans.mapChildren(stage, rows -> new RangeSampleExec(sample, rows))
        : stage;
  }
}
