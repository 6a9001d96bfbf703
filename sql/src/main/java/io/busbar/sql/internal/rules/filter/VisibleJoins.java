package io.busbar.sql.internal.rules.filter;

import io.busbar.sql.internal.rules.plan.Demand.Level;
import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Plans;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.ShuffledJoin;

/** Finds the joins that a filter must pin, because their order can be seen. */
record VisibleJoins(WaitOrder order, Demands demands, Estimates estimates) {
  void pin(Transfer transfer) {
    of(transfer).forEach(PinnedJoins::pin);
  }

  /**
   * A join's small side might have been broadcast by stock too, so only its large one is pinned.
   */
  boolean mayPin(Transfer transfer) {
    return of(transfer).entrySet().stream()
        .allMatch(
            join ->
                join.getKey().logicalLink().exists(Join.class::isInstance)
                    && join.getValue()
                        .equals(
                            PinnedJoins.filtersLeft(join.getKey())
                                .orElseGet(() -> isLargerOnTheLeft(join.getKey()))));
  }

  private boolean isLargerOnTheLeft(SparkPlan join) {
    return estimates.inputBytes(Plans.child(join))
        >= estimates.inputBytes(join.children().apply(1));
  }

  /**
   * Returns the shuffled joins whose order can be seen and which a filter gives fewer rows, and for
   * each whether that is on its left side.
   */
  private Map<SparkPlan, Boolean> of(Transfer transfer) {
    IdentityHashMap<SparkPlan, Boolean> joins = new IdentityHashMap<>();
    List<SparkPlan> path = order.pathToRoot(transfer.target().node());
    for (int i = 1; i < path.size() && path.get(i - 1) != transfer.join(); i++) {
      SparkPlan node = path.get(i);
      if (node instanceof ShuffledJoin && demands.on(node).includes(Level.SORTED_RUNS)) {
        joins.put(node, Plans.child(node) == path.get(i - 1));
      }
    }
    return joins;
  }
}
