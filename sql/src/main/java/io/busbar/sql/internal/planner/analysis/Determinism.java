package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/**
 * Decides whether a retried task is sure to produce the same rows as its first attempt. For
 * anything unknown, the answer is no.
 */
public final class Determinism {
  private Determinism() {}

  /** Returns whether a node is a leaf that gives a retry the same rows in the same order. */
  public static boolean isOrderedSource(SparkPlan node) {
    return sourceOf(node) == Role.ORDERED_SOURCE;
  }

  /** Returns whether a node is a leaf that gives a retry the same rows, in any order. */
  private static boolean isStableSource(SparkPlan node) {
    return isOrderedSource(node) || sourceOf(node) == Role.STABLE_SOURCE;
  }

  /**
   * Returns whether an exchange is sure to have the same set of rows, and so of keys, if it is
   * computed again. A shuffle's tasks run again when their output is lost. A broadcast is computed
   * only once, so what lies below one does not matter.
   */
  public static boolean hasRepeatableKeys(SparkPlan exchange) {
    return Plans.findReachable(
            exchange,
            node -> roleOf(node) == Role.BROADCAST ? List.of() : Plans.origins(node),
            node -> !isRepeatableGivenInputs(node))
        .isEmpty();
  }

  /**
   * Returns whether each map task of a finished shuffle is sure to write its rows in the same order
   * again.
   */
  public static boolean hasRepeatableOrder(SparkPlan stage) {
    SparkPlan exchange =
        Plans.findReachable(stage, Plans::inputs, node -> roleOf(node) == Role.SHUFFLE)
            .orElseThrow();
    return hasRepeatableKeys(exchange)
        && Plans.stageInputs(Plans.child(exchange))
            .allMatch(input -> isOrderedSource(input) || input instanceof BroadcastQueryStageExec);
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
