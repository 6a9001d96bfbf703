package io.busbar.sql.internal.planner;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ApplyColumnarRulesAndInsertTransitions;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Detects the operators of other extensions, such as Comet, Gluten or RAPIDS. Busbar's nodes would
 * keep those from taking over a plan.
 */
final class ForeignOperators {
  private ForeignOperators() {}

  /**
   * Returns the class name of a foreign operator that a plan has, or would have once the columnar
   * rules have run.
   */
  static Optional<String> operatorIn(SparkPlan plan, SparkSession session) {
    List<ColumnarRule> others =
        list(session.sessionState().columnarRules()).stream()
            .filter(rule -> roleOf(rule) != Role.BUSBAR)
            .toList();
    Optional<String> present = operatorIn(plan);
    if (present.isPresent() || others.isEmpty()) {
      return present;
    }
    // Columnar rules see a stage only after Busbar has planned it. So try them on a copy.
    return operatorIn(
        new ApplyColumnarRulesAndInsertTransitions(seq(others), false)
            .apply((SparkPlan) plan.clone()));
  }

  private static Optional<String> operatorIn(SparkPlan plan) {
    return Plans.findReachable(plan, Plans::inputs, node -> roleOf(node) == Role.UNKNOWN)
        .map(node -> node.getClass().getName());
  }
}
