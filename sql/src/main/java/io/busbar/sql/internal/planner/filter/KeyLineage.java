package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.physical.BroadcastPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Traces a join's key down the plan: on one side to the exchanges that can be a filter's source,
 * and on the other to the nodes that can be its target.
 */
final class KeyLineage {

  /** A node, and the key in terms of that node's output. */
  record Location(SparkPlan node, JoinKey key) {}

  /**
   * A node whose output can be filtered.
   *
   * @param mayBypass see {@link RuntimeFilterExec}
   */
  record Target(SparkPlan node, JoinKey key, boolean mayBypass) {}

  private KeyLineage() {}

  /**
   * Returns the exchanges whose rows include every value that the key has at the node, the
   * uppermost first.
   */
  static List<Location> sources(SparkPlan node, JoinKey key) {
    List<Location> found = new ArrayList<>();
    if (node instanceof Exchange || node instanceof ExchangeQueryStageExec) {
      if (!key.isColumns()) {
        return computes(node, key) ? List.of(new Location(node, key)) : List.of();
      }
      found.add(new Location(node, key));
    }
    for (Location below : step(node, key, false)) {
      found.addAll(sources(below.node, below.key));
    }
    return found;
  }

  /**
   * Returns the lowest nodes at which rows can be dropped by the key, without changing any row that
   * has another value of it.
   *
   * @param excluded the exchanges that a filter must not go into, such as those that are read
   *     elsewhere too
   */
  static List<Target> targets(SparkPlan node, JoinKey key, Set<SparkPlan> excluded) {
    return targets(node, key, false, excluded);
  }

  /**
   * Searches a subtree for targets.
   *
   * @param isGroupedAbove whether an aggregate or a window lies between the node and the join. A
   *     filter must then drop whole groups: part of a group would give values that stock Spark
   *     never computes, and an expression could fail on them.
   */
  private static List<Target> targets(
      SparkPlan node, JoinKey key, boolean isGroupedAbove, Set<SparkPlan> excluded) {
    if (excluded.contains(node)) {
      return List.of();
    }
    SparkPlan scan = scanOf(node);
    if (scan != null) {
      // Other leaves may give a retry another order, and other rows would then bypass the filter.
      return key.isColumns()
          ? List.of(new Target(node, key, !isGroupedAbove && Determinism.isOrderedSource(scan)))
          : List.of();
    }
    if (!mayDropRowsBelow(node, key)) {
      return List.of();
    }
    Role role = roleOf(node);
    List<Target> found = new ArrayList<>();
    if (key.isColumns() || !(node instanceof Exchange)) {
      boolean groups = role == Role.AGGREGATE || role == Role.WINDOW;
      for (Location below :
          node instanceof UnionExec && !isGroupedAbove
              ? branches(node, key)
              : step(node, key, true)) {
        List<Target> lower = targets(below.node, below.key, isGroupedAbove || groups, excluded);
        // An aggregate evaluates all its inputs for each row, so a filter can go right below it.
        boolean stopsHere =
            lower.isEmpty() && role == Role.AGGREGATE && !Plans.isExchange(below.node);
        found.addAll(stopsHere ? List.of(new Target(below.node, below.key, false)) : lower);
      }
    }
    if (found.isEmpty() && node instanceof Exchange && (key.isColumns() || computes(node, key))) {
      found.add(new Target(Plans.child(node), key, false));
    }
    return found;
  }

  /**
   * Returns whether a node behaves the same for the remaining rows if the rows of some keys never
   * reach it.
   */
  private static boolean mayDropRowsBelow(SparkPlan node, JoinKey key) {
    Role role = roleOf(node);
    if (role == Role.SHUFFLE) {
      // Only hash shuffles qualify. Round robin must see the same rows in a retry, and the bounds
      // of range partitions come from a sample of the rows.
      return node.outputPartitioning() instanceof HashPartitioning hashed
          && key.coversAllThatMayFail(list(hashed.expressions()));
    }
    if (role == Role.SORT) {
      return key.coversAllThatMayFail(
          list(((SortExec) node).sortOrder()).stream().map(SortOrder::child).toList());
    }
    return !Hazard.noticesDroppedRows(Hazard.of(node)) && !(role.isJoin() && hasLazyHazards(node));
  }

  /**
   * Returns whether a node's stage projects a column that may fail or call the user's code.
   * Generated code computes such a column only for the rows that reach its first use.
   */
  static boolean hasLazyHazards(SparkPlan node) {
    return Plans.stageNodes(node)
        .anyMatch(
            below -> below instanceof ProjectExec && Hazard.noticesDroppedRows(Hazard.of(below)));
  }

  /** Returns whether a join's own exchange evaluates the key for each of its rows in any case. */
  private static boolean computes(SparkPlan exchange, JoinKey key) {
    return exchange.outputPartitioning() instanceof HashPartitioning hashed
        ? key.parts().stream()
            .allMatch(
                part ->
                    list(hashed.expressions()).stream()
                        .map(KeyHash::withoutWidening)
                        .anyMatch(part::semanticEquals))
        : exchange.outputPartitioning() instanceof BroadcastPartitioning;
  }

  /** Returns the scan if the node is a scan, or a predicate directly above one. */
  private static @Nullable SparkPlan scanOf(SparkPlan node) {
    SparkPlan leaf = node.getClass() == FilterExec.class ? Plans.child(node) : node;
    boolean isScan =
        switch (roleOf(leaf)) {
          case SCAN, ORDERED_SOURCE -> true;
          case NESTED_PLAN -> !Plans.isExchange(leaf);
          default -> false;
        };
    return isScan ? leaf : null;
  }

  /**
   * Returns where the key's values come from, one node further down.
   *
   * @param toDrop true in the search for targets, where rows are dropped; false in the search for
   *     sources, where they are only read
   */
  private static List<Location> step(SparkPlan node, JoinKey key, boolean toDrop) {
    Role role = roleOf(node);
    if (role == Role.SORT || role == Role.SHUFFLE || role == Role.BROADCAST) {
      return List.of(new Location(Plans.child(node), key));
    }
    if (!key.isColumns()) {
      return List.of();
    }
    if (role.isJoin()) {
      return sides((BaseJoinExec) node, key, toDrop);
    }
    Optional<JoinKey> below = Optional.empty();
    if (role == Role.AGGREGATE) {
      var aggregate = (BaseAggregateExec) node;
      below =
          key.below(aggregate.resultExpressions())
              .flatMap(results -> results.below(aggregate.groupingExpressions()));
    } else if (role == Role.WINDOW) {
      below = toDrop ? key.acrossJoin(partitionOf(node), partitionOf(node)) : Optional.of(key);
    } else if (role == Role.ROW_WISE && node instanceof ProjectExec project) {
      below = key.below(project.projectList());
    } else if (role == Role.ROW_WISE
        && (node instanceof FilterExec || node instanceof GenerateExec)) {
      below = Optional.of(key);
    }
    return below.filter(found -> found.isInOutputOf(Plans.child(node))).stream()
        .map(found -> new Location(Plans.child(node), found))
        .toList();
  }

  private static List<Location> sides(BaseJoinExec join, JoinKey key, boolean toDrop) {
    JoinType type = join.joinType();
    boolean left = key.isInOutputOf(join.left());
    // Dropping a match would make an outer join pad with nulls where stock Spark has values.
    boolean isNeverNullExtended =
        type instanceof InnerLike || (left ? keepsLeft(type) : type.equals(RightOuter$.MODULE$));
    if (!(left || key.isInOutputOf(join.right())) || (toDrop && !isNeverNullExtended)) {
      return List.of();
    }
    List<Location> locations =
        new ArrayList<>(List.of(new Location(left ? join.left() : join.right(), key)));
    if (type instanceof InnerLike || type.equals(LeftSemi$.MODULE$)) {
      (left
              ? key.acrossJoin(join.leftKeys(), join.rightKeys())
              : key.acrossJoin(join.rightKeys(), join.leftKeys()))
          .ifPresent(
              other -> locations.add(new Location(left ? join.right() : join.left(), other)));
    }
    return locations;
  }

  /**
   * Returns whether a join is driven by its left rows, so that a right row without a match has no
   * effect.
   */
  static boolean keepsLeft(JoinType type) {
    return type instanceof ExistenceJoin
        || List.of(LeftOuter$.MODULE$, LeftSemi$.MODULE$, LeftAnti$.MODULE$).contains(type);
  }

  private static List<Location> branches(SparkPlan union, JoinKey key) {
    return !key.isColumns()
        ? List.of()
        : list(union.children()).stream()
            .map(
                branch ->
                    new Location(branch, key.remap(list(union.output()), list(branch.output()))))
            .toList();
  }

  private static Seq<Expression> partitionOf(SparkPlan window) {
    return window instanceof WindowGroupLimitExec limit
        ? limit.partitionSpec()
        : ((WindowExec) window).partitionSpec();
  }
}
