package io.busbar.sql.internal.planner;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ApplyColumnarRulesAndInsertTransitions;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/** Finds the operators of other extensions, to which Busbar's would be in the way. */
final class ForeignOperators {
  private ForeignOperators() {}

  /** Returns the class of one that a plan holds, or would hold once the columnar rules have run. */
  static Optional<String> operatorIn(SparkPlan plan, SparkSession session) {
    List<ColumnarRule> others =
        list(session.sessionState().columnarRules()).stream()
            .filter(rule -> roleOf(rule) != Role.BUSBAR)
            .toList();
    Optional<String> present = operatorIn(plan);
    if (present.isPresent() || others.isEmpty()) {
      return present;
    }
    // They see a stage only after Busbar has planned it. So they get a copy of the plan to try.
    return operatorIn(
        new ApplyColumnarRulesAndInsertTransitions(seq(others), false)
            .apply((SparkPlan) plan.clone()));
  }

  private static Optional<String> operatorIn(SparkPlan plan) {
    return Plans.findReachable(plan, Plans::inputs, node -> roleOf(node) == Role.UNKNOWN)
        .map(node -> node.getClass().getName());
  }
}
