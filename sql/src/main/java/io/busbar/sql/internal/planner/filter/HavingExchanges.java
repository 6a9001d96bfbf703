package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.analysis.Selectivity;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Adds an exchange to each side of a join that filters the groups of an aggregate, as {@code
 * HAVING} does. Spark computes such a side in the join's own stage, so its keys would be known too
 * late for a runtime filter. The exchange keeps the partitioning that the side already has.
 *
 * <p>Adaptive execution rejects a new plan that has more exchanges than the current one. So only a
 * query's first plan adds such an exchange, and later plans keep it or remove it permanently.
 */
final class HavingExchanges {
  private static final TreeNodeTag<Boolean> HAS_EXCHANGE = new TreeNodeTag<>("busbar.hasExchange");

  private final SparkPlan original;
  private final Set<SparkPlan> sides = Plans.identitySet();
  private final IdentityHashMap<SparkPlan, SparkPlan> exchanges = new IdentityHashMap<>();
  private SparkPlan plan;

  HavingExchanges(SparkPlan original, RequirementAnalysis requirements, boolean isFirst) {
    this.original = original;
    Plans.nodes(original).stream()
        .filter(node -> node.getClass() == SortMergeJoinExec.class)
        .filter(join -> !requirements.of(join).includes(Level.SORTED_RUNS))
        .flatMap(join -> list(join.children()).stream())
        // Any other child gives the join an order, which an exchange would lose.
        .filter(SortExec.class::isInstance)
        .map(Plans::child)
        .filter(side -> side.outputPartitioning() instanceof HashPartitioning)
        .filter(side -> filtersGroups(side, false) && side.logicalLink().isDefined())
        .filter(
            side -> isFirst || side.logicalLink().get().getTagValue(HAS_EXCHANGE).contains(true))
        .forEach(sides::add);
    plan = withExchanges(original);
  }

  SparkPlan plan() {
    return plan;
  }

  /** Removes the added exchanges that fail the test, and returns whether there were any. */
  boolean removeUnless(Predicate<SparkPlan> isUsed) {
    boolean removed =
        sides.removeIf(
            side -> {
              boolean stays = isUsed.test(exchanges.get(side));
              side.logicalLink().get().setTagValue(HAS_EXCHANGE, stays);
              return !stays;
            });
    if (removed) {
      plan = withExchanges(original);
    }
    return removed;
  }

  private SparkPlan withExchanges(SparkPlan node) {
    SparkPlan changed = Plans.mapChildren(node, this::withExchanges);
    if (sides.contains(node)) {
      changed = SqlShims.newExchange(changed, changed.outputPartitioning());
      exchanges.put(node, changed);
    }
    return changed;
  }

  private static boolean filtersGroups(SparkPlan node, boolean selected) {
    return (node instanceof ProjectExec || node instanceof FilterExec)
        ? filtersGroups(Plans.child(node), selected || Selectivity.isSelective(node))
        : selected && roleOf(node) == Role.AGGREGATE;
  }
}
