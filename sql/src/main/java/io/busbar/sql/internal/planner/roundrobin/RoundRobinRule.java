package io.busbar.sql.internal.planner.roundrobin;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;

/**
 * Removes the sort from {@code repartition(n)}.
 *
 * <p>Spark sorts the rows before a round-robin exchange, so that a retried task sends each row to
 * the same partition. Rows that come straight from files have a repeatable order without that.
 * Spark does not sort before a hash exchange, so this rule hashes on a {@link RoundRobinKey}, which
 * cycles through the partitions.
 */
public final class RoundRobinRule {

  /** Limits the search for keys that {@link RoundRobinKey} makes in each task. */
  private static final int MAX_PARTITIONS = 1 << 15;

  private RoundRobinRule() {}

  public static SparkPlan apply(SparkPlan plan, RequirementAnalysis requirements) {
    return Plans.any(plan, RoundRobinRule::mayDropSort) ? rewrite(plan, requirements) : plan;
  }

  private static SparkPlan rewrite(SparkPlan node, RequirementAnalysis requirements) {
    if (mayDropSort(node)
        && !requirements.isSortedNext(node)
        && !requirements.of(node).includes(Level.ORDER)) {
      int count = node.outputPartitioning().numPartitions();
      return SqlShims.copyOfExchange(
          (ShuffleExchangeExec) node,
          new RoundRobinExec(Plans.child(node)),
          new HashPartitioning(seq(List.of(new RoundRobinKey(count))), count));
    }

    return Plans.mapChildren(node, child -> rewrite(child, requirements));
  }

  private static boolean mayDropSort(SparkPlan node) {
    return roleOf(node) == Role.SHUFFLE
        && node.outputPartitioning() instanceof RoundRobinPartitioning roundRobin
        && roundRobin.numPartitions() > 1
        && roundRobin.numPartitions() <= MAX_PARTITIONS
        && Plans.nodes(Plans.child(node)).stream().allMatch(RoundRobinRule::keepsOrder);
  }

  /**
   * Returns whether a node gives a retry the same rows in the same order, provided that its inputs
   * do.
   */
  private static boolean keepsOrder(SparkPlan node) {
    return Determinism.isOrderedSource(node)
        || (roleOf(node) == Role.ROW_WISE && Hazard.isRepeatable(Hazard.of(node)));
  }
}
