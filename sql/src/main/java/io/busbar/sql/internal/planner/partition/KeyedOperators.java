package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.RowFilter;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;

/**
 * Finds the parts of a stage that work by key: its joins, aggregates, windows and {@code ORDER BY}
 * over shuffles, with what lies between them. Nothing above such a part needs a key's rows in one
 * task.
 */
public final class KeyedOperators {
  /** Changes one part. */
  public interface Rewrite {
    /** {@code needsOrder} says whether an operator above relies on the part's output ordering. */
    SparkPlan apply(SparkPlan part, boolean needsOrder);
  }

  private KeyedOperators() {}

  /**
   * Rewrites each part of the stage whose root, or the input of whose exchange, is {@code node}.
   */
  public static SparkPlan rewrite(SparkPlan node, Rewrite rewrite) {
    return rewrite(node, false, rewrite);
  }

  private static SparkPlan rewrite(SparkPlan node, boolean needsOrder, Rewrite rewrite) {
    if (Exchanges.needsShuffle(node)) {
      return rewrite.apply(node, needsOrder);
    }
    List<SparkPlan> children = new ArrayList<>();
    for (SparkPlan child : list(node.children())) {
      boolean isOrdered =
          (needsOrder && roleOf(node) != Role.SORT)
              || !node.requiredChildOrdering().apply(children.size()).isEmpty();
      children.add(Plans.isExchange(child) ? child : rewrite(child, isOrdered, rewrite));
    }
    return Plans.withChildren(node, children);
  }

  /**
   * Returns whether a part gives the same rows however its partitions are grouped into tasks. That
   * excludes, for example, a union, a limit and generated ids.
   */
  public static boolean keepsPartitionsApart(SparkPlan part) {
    return Plans.stageNodes(part).allMatch(node -> Plans.isExchange(node) || isPartitionWise(node));
  }

  private static boolean isPartitionWise(SparkPlan node) {
    return switch (roleOf(node)) {
          case ROW_WISE -> !(node instanceof UnionExec || node instanceof CoalesceExec);
          case SORT, EQUI_JOIN, AGGREGATE, WINDOW -> true;
          case BUSBAR -> node instanceof RowFilter;
          default -> false;
        }
        && !Hazard.of(node).contains(Hazard.OPAQUE);
  }
}
