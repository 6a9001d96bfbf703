package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.tree.Plans;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;

/**
 * Marks the aggregates and shuffles whose rows may come out in another order than on stock Spark.
 * Only the whole plan shows that, but the rules that need to know see one stage at a time.
 */
public final class FreeOrder {
  private static final TreeNodeTag<Boolean> MARK = new TreeNodeTag<>("busbar.unordered");

  private FreeOrder() {}

  public static void mark(RequirementAnalysis requirements) {
    for (SparkPlan node : Plans.nodes(requirements.plan())) {
      boolean isRangeShuffle =
          roleOf(node) == Role.SHUFFLE && node.outputPartitioning() instanceof RangePartitioning;
      if (isRangeShuffle || node.getClass() == HashAggregateExec.class) {
        // A sort follows a range shuffle, so only the boundaries between its partitions can change.
        node.setTagValue(
            MARK,
            !requirements
                .of(node)
                .includes(
                    isRangeShuffle
                        ? OutputRequirement.Level.PARTITIONS
                        : OutputRequirement.Level.ORDER));
      }
    }
  }

  public static boolean isMarked(SparkPlan node) {
    return node.getTagValue(MARK).contains(true);
  }
}
