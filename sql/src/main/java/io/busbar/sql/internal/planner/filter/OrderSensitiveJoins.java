package io.busbar.sql.internal.planner.filter;

import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.ShuffledJoin;

/**
 * Finds the joins that a filter would affect and whose order is observable, and pins them with
 * {@link JoinPinningStrategy}.
 */
record OrderSensitiveJoins(
    FilterSelector selector, RequirementAnalysis requirements, InputEstimates estimates) {
  void pin(FilterCandidate candidate) {
    of(candidate).forEach(JoinPinningStrategy::pin);
  }

  /**
   * Returns whether all such joins can be pinned. Only a join's larger side may be filtered, since
   * stock Spark might have broadcast the smaller one.
   */
  boolean mayPin(FilterCandidate candidate) {
    return of(candidate).entrySet().stream()
        .allMatch(
            join ->
                join.getKey().logicalLink().exists(Join.class::isInstance)
                    && join.getValue()
                        .equals(
                            JoinPinningStrategy.filtersLeft(join.getKey())
                                .orElseGet(() -> isLargerOnTheLeft(join.getKey()))));
  }

  private boolean isLargerOnTheLeft(SparkPlan join) {
    return estimates.inputBytes(Plans.child(join))
        >= estimates.inputBytes(join.children().apply(1));
  }

  /**
   * Returns the shuffled joins whose order is observable and whose input the filter reduces. Each
   * maps to whether the filter is on its left side.
   */
  private Map<SparkPlan, Boolean> of(FilterCandidate candidate) {
    IdentityHashMap<SparkPlan, Boolean> joins = new IdentityHashMap<>();
    List<SparkPlan> path = selector.pathToRoot(candidate.target().node());
    for (int i = 1; i < path.size() && path.get(i - 1) != candidate.join(); i++) {
      SparkPlan node = path.get(i);
      if (node instanceof ShuffledJoin && requirements.of(node).includes(Level.SORTED_RUNS)) {
        joins.put(node, Plans.child(node) == path.get(i - 1));
      }
    }
    return joins;
  }
}
