package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import io.busbar.sql.internal.rules.plan.Hazard;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import io.busbar.sql.internal.rules.plan.Sources;
import java.util.List;
import org.apache.spark.sql.execution.SparkPlan;

/** Tells whether a plan gives the same set of rows each time. What it does not know, it doubts. */
final class Repeatability {
  private Repeatability() {}

  /** A broadcast is computed once, but a shuffle's tasks run again when their output is lost. */
  static boolean keepsItsKeys(SparkPlan exchange) {
    return Plans.findReachable(
            exchange,
            node -> roleOf(node) == Role.BROADCAST ? List.of() : Plans.origins(node),
            node -> !isRepeatable(node))
        .isEmpty();
  }

  private static boolean isRepeatable(SparkPlan node) {
    return switch (roleOf(node)) {
      case BROADCAST, NESTED_PLAN -> true;
      case ROW_WISE, SORT, EQUI_JOIN, LOOP_JOIN, AGGREGATE, WINDOW, SHUFFLE, BUSBAR ->
          Hazard.allowRepeating(Hazard.of(node));
      default -> Sources.repeatsRows(node);
    };
  }
}
