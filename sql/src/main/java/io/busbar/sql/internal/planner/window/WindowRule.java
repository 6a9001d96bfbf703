package io.busbar.sql.internal.planner.window;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.window.RunningWindow;
import java.util.Collections;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowExec;

/**
 * Replaces a window by a {@link RunningWindow} if all its frames start with their partition and end
 * alike. Both give the same rows in the same order.
 */
public final class WindowRule {
  private WindowRule() {}

  /**
   * Spark reads a whole partition before its first row, so under a limit it may meet an error that
   * one pass would not.
   */
  public static SparkPlan apply(SparkPlan plan, QuerySettings settings) {
    return Plans.any(plan, node -> roleOf(node) == Role.LIMIT) ? plan : rewrite(plan, settings);
  }

  private static SparkPlan rewrite(SparkPlan plan, QuerySettings settings) {
    SparkPlan node = Plans.mapChildren(plan, child -> rewrite(child, settings));
    return roleOf(node) == Role.WINDOW && node instanceof WindowExec window && hasKnownKeys(window)
        ? WindowStates.of(window).map(states -> replacement(window, states, settings)).orElse(node)
        : node;
  }

  static boolean hasKnownKeys(WindowExec window) {
    return ReplacementExec.canReplace(window)
        && Collections.disjoint(Hazard.of(window), Set.of(Hazard.OPAQUE, Hazard.USER_CODE))
        && list(window.partitionSpec()).stream()
            .allMatch(key -> SortKeys.groupsAsItSorts(key.dataType()))
        && Stream.concat(
                list(window.partitionSpec()).stream(),
                list(window.orderSpec()).stream().map(SortOrder::child))
            .allMatch(key -> NormalizedKey.supports(key.dataType()) && Hazard.of(key).isEmpty());
  }

  private static SparkPlan replacement(
      WindowExec window, WindowStates states, QuerySettings settings) {
    return ReplacementExec.of(
        "BusbarWindow",
        SortKeys.describe(list(window.windowExpression()), settings.conf()),
        window,
        window.child(),
        states.operator(),
        true,
        settings);
  }
}
