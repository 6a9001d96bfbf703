package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.UnaryExec;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;

/** Walks over physical plans. */
public final class Plans {
  private Plans() {}

  /** Returns a plan's nodes, parents first. A query stage is a leaf. */
  public static List<SparkPlan> nodes(SparkPlan plan) {
    List<SparkPlan> nodes = new ArrayList<>(List.of(plan));
    for (int i = 0; i < nodes.size(); i++) {
      nodes.addAll(list(nodes.get(i).children()));
    }
    return nodes;
  }

  public static boolean any(SparkPlan plan, Predicate<SparkPlan> test) {
    return nodes(plan).stream().anyMatch(test);
  }

  /** Returns what feeds a node. Unlike its children, that goes on into stages. */
  public static List<SparkPlan> inputs(SparkPlan node) {
    if (node instanceof QueryStageExec stage) {
      return List.of(stage.plan());
    }
    return node instanceof ReusedExchangeExec reused
        ? List.of(reused.child())
        : list(node.children());
  }

  /** As {@link #inputs}, but goes on into cached tables and adaptive plans too. */
  public static List<SparkPlan> origins(SparkPlan node) {
    if (node instanceof InMemoryTableScanExec cache) {
      return List.of(cache.relation().cachedPlan());
    }
    return node instanceof AdaptiveSparkPlanExec adaptive
        ? List.of(adaptive.inputPlan())
        : inputs(node);
  }

  /** As {@link #any}, but looks into stages too. */
  public static boolean anyInput(SparkPlan plan, Predicate<SparkPlan> test) {
    return findReachable(plan, Plans::inputs, test).isPresent();
  }

  /** Returns the nearest node that passes a test, of those that some steps lead to. */
  public static Optional<SparkPlan> findReachable(
      SparkPlan plan, Function<SparkPlan, List<SparkPlan>> step, Predicate<SparkPlan> test) {
    Set<SparkPlan> seen = identitySet();
    Deque<SparkPlan> remaining = new ArrayDeque<>(List.of(plan));
    while (!remaining.isEmpty()) {
      SparkPlan node = remaining.remove();
      if (test.test(node)) {
        return Optional.of(node);
      }
      step.apply(node).stream().filter(seen::add).forEach(remaining::add);
    }
    return Optional.empty();
  }

  /** Returns whether a node reads a shuffle or a broadcast, and so begins a stage. */
  public static boolean isExchange(SparkPlan node) {
    return node instanceof Exchange
        || node instanceof ExchangeQueryStageExec
        || node instanceof ReusedExchangeExec;
  }

  /** Returns what the tasks that compute a node run, down to the leaves and exchanges they read. */
  public static Stream<SparkPlan> stageNodes(SparkPlan node) {
    return isExchange(node)
        ? Stream.of(node)
        : Stream.concat(Stream.of(node), list(node.children()).stream().flatMap(Plans::stageNodes));
  }

  /** Returns the leaves and exchanges that the tasks which compute a node read. */
  public static Stream<SparkPlan> stageInputs(SparkPlan node) {
    return stageNodes(node).filter(input -> isExchange(input) || input.children().isEmpty());
  }

  /** Returns the operator of a type among those of Busbar's that stand right below an exchange. */
  public static <T> Optional<T> belowExchange(ExchangeQueryStageExec stage, Class<T> type) {
    SparkPlan node =
        child(stage.plan() instanceof ReusedExchangeExec reused ? reused.child() : stage.plan());
    while (node instanceof UnaryExec && !type.isInstance(node)) {
      node = child(node);
    }
    return Optional.of(node).filter(type::isInstance).map(type::cast);
  }

  public static boolean prunesPartitions(SparkPlan plan) {
    return anyInput(
        plan,
        node ->
            list(node.expressions()).stream()
                .anyMatch(
                    root -> Expressions.any(root, DynamicPruningExpression.class::isInstance)));
  }

  /** Returns a plan in which each node that passes a test has given way to its first child. */
  public static SparkPlan without(SparkPlan node, Predicate<SparkPlan> test) {
    return test.test(node)
        ? without(child(node), test)
        : mapChildren(node, child -> without(child, test));
  }

  public static SparkPlan mapChildren(SparkPlan node, UnaryOperator<SparkPlan> change) {
    return withChildren(node, list(node.children()).stream().map(change).toList());
  }

  public static SparkPlan withChildren(SparkPlan node, List<SparkPlan> children) {
    return (SparkPlan) node.withNewChildren(seq(children));
  }

  public static SparkPlan child(SparkPlan node) {
    return node.children().apply(0);
  }

  /** Nodes are equal by their content, which is neither cheap nor what tells two places apart. */
  public static <T> Set<T> identitySet() {
    return Collections.newSetFromMap(new IdentityHashMap<>());
  }
}
