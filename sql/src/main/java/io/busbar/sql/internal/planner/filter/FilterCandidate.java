package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.types.BooleanType;

/**
 * A possible runtime filter: the keys of one exchange could drop rows in another part of the plan.
 *
 * @param join the join in which those rows would find no match
 * @param source the exchange or query stage whose keys are collected
 * @param sourceKey the key, in terms of the source's output
 * @param target where the rows are dropped
 */
record FilterCandidate(
    SparkPlan join, SparkPlan source, JoinKey sourceKey, KeyLineage.Target target) {

  /** Limits the planning time, which is quadratic in the number of candidates. */
  private static final int MAX_CANDIDATES = 1000;

  static List<FilterCandidate> allIn(SparkPlan plan, RequirementAnalysis requirements) {
    List<SparkPlan> nodes = Plans.nodes(plan);
    Set<SparkPlan> pruningBroadcasts = Plans.identitySet();
    if (Plans.prunesPartitions(plan)) {
      // Dynamic partition pruning finds its broadcast by comparing plans, so none may change.
      nodes.stream()
          .filter(BroadcastExchangeExec.class::isInstance)
          .map(Plans::nodes)
          .forEach(pruningBroadcasts::addAll);
    }
    Map<Object, Long> copies =
        nodes.stream()
            .filter(node -> Plans.isExchange(node) || node instanceof BaseJoinExec)
            .collect(Collectors.groupingBy(SparkPlan::canonicalized, Collectors.counting()));
    IdentityHashMap<SparkPlan, Long> copiesOf = new IdentityHashMap<>();
    nodes.stream()
        .filter(Exchange.class::isInstance)
        .forEach(node -> copiesOf.put(node, copies.get(node.canonicalized())));
    List<FilterCandidate> found = new ArrayList<>();
    for (SparkPlan node : nodes) {
      if (isEquiJoin(node)
          && !requirements.of(node).includes(Level.PARTITIONS)
          && found.size() < MAX_CANDIDATES) {
        // A filter would keep an exchange that is read elsewhere too from being reused. Writing it
        // once is cheaper than writing it twice.
        long own = copies.getOrDefault(node.canonicalized(), 1L);
        Set<SparkPlan> excluded = Plans.identitySet();
        excluded.addAll(pruningBroadcasts);
        copiesOf.forEach(
            (exchange, count) -> {
              if (count > own) {
                excluded.add(exchange);
              }
            });
        addBothWays((BaseJoinExec) node, excluded, found);
      }
    }
    return found;
  }

  private static void addBothWays(
      BaseJoinExec join, Set<SparkPlan> excluded, List<FilterCandidate> found) {
    JoinType type = join.joinType();
    List<Expression> left = list(join.leftKeys());
    List<Expression> right = list(join.rightKeys());
    List<List<Integer>> choices = new ArrayList<>();
    List<Integer> usable =
        IntStream.range(0, left.size())
            .filter(i -> isUsable(left.get(i)) && isUsable(right.get(i)))
            .boxed()
            .toList();
    usable.forEach(i -> choices.add(List.of(i)));
    if (usable.size() > 1) {
      choices.add(usable);
    }
    for (List<Integer> choice : choices) {
      if (type instanceof InnerLike || KeyLineage.keepsLeft(type)) {
        add(join, true, pick(left, choice), pick(right, choice), excluded, found);
      }
      if (type instanceof InnerLike
          || type.equals(LeftSemi$.MODULE$)
          || type.equals(RightOuter$.MODULE$)) {
        add(join, false, pick(right, choice), pick(left, choice), excluded, found);
      }
    }
  }

  private static void add(
      BaseJoinExec join,
      boolean fromLeft,
      JoinKey fromKey,
      JoinKey toKey,
      Set<SparkPlan> excluded,
      List<FilterCandidate> found) {
    if (!toKey.coversAllThatMayFail(list(fromLeft ? join.rightKeys() : join.leftKeys()))) {
      return;
    }
    List<KeyLineage.Target> targets =
        KeyLineage.targets(fromLeft ? join.right() : join.left(), toKey, excluded);
    for (KeyLineage.Location source :
        KeyLineage.sources(fromLeft ? join.left() : join.right(), fromKey)) {
      targets.forEach(
          target ->
              found.add(
                  new FilterCandidate((SparkPlan) join, source.node(), source.key(), target)));
    }
  }

  private static JoinKey pick(List<Expression> keys, List<Integer> choice) {
    return new JoinKey(choice.stream().map(keys::get).map(KeyHash::withoutWidening).toList());
  }

  private static boolean isUsable(Expression key) {
    return Hazard.isRepeatable(Hazard.of(key))
        && KeyHash.supports(List.of(key))
        && !(key.dataType() instanceof BooleanType)
        && !Expressions.any(key, PlanExpression.class::isInstance);
  }

  private static boolean isEquiJoin(SparkPlan node) {
    return roleOf(node) == Role.EQUI_JOIN
        && !Hazard.of(node).contains(Hazard.OPAQUE)
        && !(node instanceof BroadcastHashJoinExec join && join.isNullAwareAntiJoin());
  }
}
