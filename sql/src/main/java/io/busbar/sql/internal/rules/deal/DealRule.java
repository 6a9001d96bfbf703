package io.busbar.sql.internal.rules.deal;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Demand.Level;
import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Hazard;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import io.busbar.sql.internal.rules.plan.Shuffles;
import io.busbar.sql.internal.rules.plan.Sources;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;

/**
 * Takes the sort out of a round-robin exchange. Spark sorts so that a retried task deals each row
 * to the same partition, but rows that come straight from files have one order in any case.
 */
public final class DealRule {
  /** Bounds the search that {@link NextPartition} makes in each task. */
  private static final int MAX_PARTITIONS = 1 << 15;

  private DealRule() {}

  public static SparkPlan apply(SparkPlan plan, Demands demands) {
    return Plans.any(plan, DealRule::mayDropSort) ? rewrite(plan, false, demands) : plan;
  }

  /** Partitions that are sorted afterwards have one order on stock, which their files keep. */
  private static SparkPlan rewrite(SparkPlan node, boolean isSortedNext, Demands demands) {
    if (mayDropSort(node) && !isSortedNext && !demands.on(node).includes(Level.ORDER)) {
      int count = node.outputPartitioning().numPartitions();
      return Shuffles.like(
          (ShuffleExchangeExec) node,
          new DealExec(Plans.child(node)),
          new HashPartitioning(seq(List.of(new NextPartition(count))), count));
    }
    boolean sorted = roleOf(node) == Role.SORT || (isSortedNext && roleOf(node) != Role.SHUFFLE);
    return Plans.mapChildren(node, child -> rewrite(child, sorted, demands));
  }

  private static boolean mayDropSort(SparkPlan node) {
    return roleOf(node) == Role.SHUFFLE
        && node.outputPartitioning() instanceof RoundRobinPartitioning turns
        && turns.numPartitions() > 1
        && turns.numPartitions() <= MAX_PARTITIONS
        && Plans.nodes(Plans.child(node)).stream().allMatch(DealRule::repeatsOrder);
  }

  /** Returns whether a node gives a retry the same rows in the same order, if its inputs do. */
  private static boolean repeatsOrder(SparkPlan node) {
    return Sources.repeatsOrder(node)
        || (roleOf(node) == Role.ROW_WISE && Hazard.allowRepeating(Hazard.of(node)));
  }
}
