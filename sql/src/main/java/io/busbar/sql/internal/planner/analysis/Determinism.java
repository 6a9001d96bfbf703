package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import java.util.List;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/** Tells what a retried task reads from a leaf. */
public final class Determinism {
  private Determinism() {}

  /** Returns whether a node is a leaf that gives the same rows in the same order. */
  public static boolean isOrderedSource(SparkPlan node) {
    return sourceOf(node) == Role.ORDERED_SOURCE;
  }

  /** Returns whether a node is a leaf that gives the same rows. */
  private static boolean isStableSource(SparkPlan node) {
    return isOrderedSource(node) || sourceOf(node) == Role.STABLE_SOURCE;
  }

  /** A broadcast is computed once, but a shuffle's tasks run again when their output is lost. */
  public static boolean hasRepeatableKeys(SparkPlan exchange) {
    return Plans.findReachable(
            exchange,
            node -> roleOf(node) == Role.BROADCAST ? List.of() : Plans.origins(node),
            node -> !isRepeatableGivenInputs(node))
        .isEmpty();
  }

  private static boolean isRepeatableGivenInputs(SparkPlan node) {
    return switch (roleOf(node)) {
      case BROADCAST, NESTED_PLAN -> true;
      case ROW_WISE, SORT, EQUI_JOIN, LOOP_JOIN, AGGREGATE, WINDOW, SHUFFLE, BUSBAR ->
          Hazard.isRepeatable(Hazard.of(node));
      default -> isStableSource(node);
    };
  }

  private static Role sourceOf(SparkPlan node) {
    Role role = roleOf(node);
    if (role == Role.SCAN && node instanceof FileSourceScanExec files) {
      return roleOf(files.relation().fileFormat());
    }
    return role == Role.SCAN && node instanceof BatchScanExec table ? roleOf(table.scan()) : role;
  }
}
