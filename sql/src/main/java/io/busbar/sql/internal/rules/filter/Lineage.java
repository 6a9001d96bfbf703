package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;
import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Hazard;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import io.busbar.sql.internal.rules.plan.Sources;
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
 * Follows a join's key down the plan: to exchanges that hold its values, and to where to filter.
 */
final class Lineage {
  record Place(SparkPlan node, Key key) {}

  /**
   * Where rows can be dropped.
   *
   * @param mayRest see {@link KeyFilterExec}
   */
  record Target(SparkPlan node, Key key, boolean mayRest) {}

  private Lineage() {}

  /**
   * Returns the exchanges whose rows have every value that the key has at the node, upper first.
   */
  static List<Place> sources(SparkPlan node, Key key) {
    List<Place> found = new ArrayList<>();
    if (node instanceof Exchange || node instanceof ExchangeQueryStageExec) {
      if (!key.isColumns()) {
        return computes(node, key) ? List.of(new Place(node, key)) : List.of();
      }
      found.add(new Place(node, key));
    }
    for (Place below : step(node, key, false)) {
      found.addAll(sources(below.node, below.key));
    }
    return found;
  }

  /**
   * Returns the lowest places at which to drop rows by the key, without changing any row that has
   * another value of it.
   *
   * @param closed the exchanges that others read too
   */
  static List<Target> targets(SparkPlan node, Key key, Set<SparkPlan> closed) {
    return targets(node, key, false, closed);
  }

  /**
   * @param whole whether rows are grouped further up. Half a group would give values that stock
   *     never computes, and an expression could fail on them.
   */
  private static List<Target> targets(
      SparkPlan node, Key key, boolean whole, Set<SparkPlan> closed) {
    if (closed.contains(node)) {
      return List.of();
    }
    SparkPlan scan = scanOf(node);
    if (scan != null) {
      // The order of other leaves may differ in a retry, and a rest would then pass other rows.
      return key.isColumns()
          ? List.of(new Target(node, key, !whole && Sources.repeatsOrder(scan)))
          : List.of();
    }
    if (!mayMissRows(node, key)) {
      return List.of();
    }
    Role role = roleOf(node);
    List<Target> found = new ArrayList<>();
    if (key.isColumns() || !(node instanceof Exchange)) {
      boolean groups = role == Role.AGGREGATE || role == Role.WINDOW;
      for (Place below :
          node instanceof UnionExec && !whole ? branches(node, key) : step(node, key, true)) {
        List<Target> lower = targets(below.node, below.key, whole || groups, closed);
        // An aggregate evaluates all its input on each row in any case.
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

  /** Returns whether nobody can tell that the rows with some values of the key never arrive. */
  private static boolean mayMissRows(SparkPlan node, Key key) {
    Role role = roleOf(node);
    if (role == Role.SHUFFLE) {
      // Round robin must see the same rows in a retry, and ranges come from a sample of them.
      return node.outputPartitioning() instanceof HashPartitioning hashed
          && key.evaluatesAllThatMayFail(list(hashed.expressions()));
    }
    if (role == Role.SORT) {
      return key.evaluatesAllThatMayFail(
          list(((SortExec) node).sortOrder()).stream().map(SortOrder::child).toList());
    }
    return !Hazard.missesRows(Hazard.of(node)) && !(role.isJoin() && defersHazards(node));
  }

  /**
   * Returns whether a node's stage has a column that may fail or call the user's code. Generated
   * code computes it only for the rows that get as far as its first use.
   */
  static boolean defersHazards(SparkPlan node) {
    return Plans.stageNodes(node)
        .anyMatch(below -> below instanceof ProjectExec && Hazard.missesRows(Hazard.of(below)));
  }

  /** Returns whether a join's own exchange evaluates the key on each of its rows in any case. */
  private static boolean computes(SparkPlan exchange, Key key) {
    return exchange.outputPartitioning() instanceof HashPartitioning hashed
        ? key.parts().stream()
            .allMatch(
                part ->
                    list(hashed.expressions()).stream()
                        .map(KeyCodes::withoutWidening)
                        .anyMatch(part::semanticEquals))
        : exchange.outputPartitioning() instanceof BroadcastPartitioning;
  }

  /** Returns the scan if the node is one, with or without its predicate. */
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
   * @param toDrop whether rows are to be dropped there, and not just looked at
   */
  private static List<Place> step(SparkPlan node, Key key, boolean toDrop) {
    Role role = roleOf(node);
    if (role == Role.SORT || role == Role.SHUFFLE || role == Role.BROADCAST) {
      return List.of(new Place(Plans.child(node), key));
    }
    if (!key.isColumns()) {
      return List.of();
    }
    if (role.isJoin()) {
      return sides((BaseJoinExec) node, key, toDrop);
    }
    Optional<Key> below = Optional.empty();
    if (role == Role.AGGREGATE) {
      var aggregate = (BaseAggregateExec) node;
      below =
          key.below(aggregate.resultExpressions())
              .flatMap(results -> results.below(aggregate.groupingExpressions()));
    } else if (role == Role.WINDOW) {
      below = toDrop ? key.across(partitionOf(node), partitionOf(node)) : Optional.of(key);
    } else if (role == Role.ROW_WISE && node instanceof ProjectExec project) {
      below = key.below(project.projectList());
    } else if (role == Role.ROW_WISE
        && (node instanceof FilterExec || node instanceof GenerateExec)) {
      below = Optional.of(key);
    }
    return below.filter(found -> found.isAmong(Plans.child(node))).stream()
        .map(found -> new Place(Plans.child(node), found))
        .toList();
  }

  private static List<Place> sides(BaseJoinExec join, Key key, boolean toDrop) {
    JoinType type = join.joinType();
    boolean left = key.isAmong(join.left());
    // Dropping a match would make an outer join fill in nulls that stock never computes with.
    boolean neverFilledIn =
        type instanceof InnerLike || (left ? keepsLeft(type) : type.equals(RightOuter$.MODULE$));
    if (!(left || key.isAmong(join.right())) || (toDrop && !neverFilledIn)) {
      return List.of();
    }
    List<Place> places =
        new ArrayList<>(List.of(new Place(left ? join.left() : join.right(), key)));
    if (type instanceof InnerLike || type.equals(LeftSemi$.MODULE$)) {
      (left
              ? key.across(join.leftKeys(), join.rightKeys())
              : key.across(join.rightKeys(), join.leftKeys()))
          .ifPresent(other -> places.add(new Place(left ? join.right() : join.left(), other)));
    }
    return places;
  }

  /** Returns whether a join's rows are made from its left rows, each on its own. */
  static boolean keepsLeft(JoinType type) {
    return type instanceof ExistenceJoin
        || List.of(LeftOuter$.MODULE$, LeftSemi$.MODULE$, LeftAnti$.MODULE$).contains(type);
  }

  private static List<Place> branches(SparkPlan union, Key key) {
    return !key.isColumns()
        ? List.of()
        : list(union.children()).stream()
            .map(
                branch -> new Place(branch, key.moved(list(union.output()), list(branch.output()))))
            .toList();
  }

  private static Seq<Expression> partitionOf(SparkPlan window) {
    return window instanceof WindowGroupLimitExec limit
        ? limit.partitionSpec()
        : ((WindowExec) window).partitionSpec();
  }
}
