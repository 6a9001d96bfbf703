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
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;

/**
 * Searches and rewrites physical plans with Java lambdas, where Catalyst's own methods take Scala's
 * partial functions.
 */
public final class Plans {
  private Plans() {}

  /** Returns a plan's nodes in breadth-first order. A query stage counts as a leaf. */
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

  /**
   * Returns a node's children, or the plan inside it if it is a query stage or a reused exchange.
   */
  public static List<SparkPlan> inputs(SparkPlan node) {
    if (node instanceof QueryStageExec stage) {
      return List.of(stage.plan());
    }
    return node instanceof ReusedExchangeExec reused
        ? List.of(reused.child())
        : list(node.children());
  }

  /** Like {@link #inputs}, but also returns the plan inside a cached table or an adaptive plan. */
  public static List<SparkPlan> origins(SparkPlan node) {
    if (node instanceof InMemoryTableScanExec cache) {
      return List.of(cache.relation().cachedPlan());
    }
    return node instanceof AdaptiveSparkPlanExec adaptive
        ? List.of(adaptive.inputPlan())
        : inputs(node);
  }

  /** Like {@link #any}, but also searches inside query stages and reused exchanges. */
  public static boolean anyInput(SparkPlan plan, Predicate<SparkPlan> test) {
    return findReachable(plan, Plans::inputs, test).isPresent();
  }

  /**
   * Searches breadth-first along the edges that {@code step} gives, and returns the first node that
   * passes the test.
   */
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

  /**
   * Returns whether a node is a shuffle or a broadcast, in any of its forms, and so is a boundary
   * between stages.
   */
  public static boolean isExchange(SparkPlan node) {
    return node instanceof Exchange
        || node instanceof ExchangeQueryStageExec
        || node instanceof ReusedExchangeExec;
  }

  /**
   * Returns a node and the nodes below it in the same stage, including the leaves and exchanges
   * that they read.
   */
  public static Stream<SparkPlan> stageNodes(SparkPlan node) {
    return isExchange(node)
        ? Stream.of(node)
        : Stream.concat(Stream.of(node), list(node.children()).stream().flatMap(Plans::stageNodes));
  }

  /** Returns the leaves and exchanges among {@link #stageNodes}. */
  public static Stream<SparkPlan> stageInputs(SparkPlan node) {
    return stageNodes(node).filter(input -> isExchange(input) || input.children().isEmpty());
  }

  /** Finds a node of a type in the chain of Busbar's nodes directly below a stage's exchange. */
  public static <T> Optional<T> belowExchange(ExchangeQueryStageExec stage, Class<T> type) {
    SparkPlan node =
        child(stage.plan() instanceof ReusedExchangeExec reused ? reused.child() : stage.plan());
    while (node instanceof UnaryExec && !type.isInstance(node)) {
      node = child(node);
    }
    return Optional.of(node).filter(type::isInstance).map(type::cast);
  }

  /** Returns whether a plan uses dynamic partition pruning. */
  public static boolean prunesPartitions(SparkPlan plan) {
    return anyInput(
        plan,
        node ->
            list(node.expressions()).stream()
                .anyMatch(
                    root -> Expressions.any(root, DynamicPruningExpression.class::isInstance)));
  }

  /** Returns the plan with each node that passes the test replaced by its first child. */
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

  /** Returns the input of a sort within partitions, or else the node itself. */
  public static SparkPlan unsorted(SparkPlan node) {
    return node.getClass() == SortExec.class && !((SortExec) node).global() ? child(node) : node;
  }

  public static SparkPlan child(SparkPlan node) {
    return node.children().apply(0);
  }

  /**
   * Returns a set that compares by identity. The equality of plan nodes is structural, which is
   * slow and cannot tell two copies in a plan apart.
   */
  public static <T> Set<T> identitySet() {
    return Collections.newSetFromMap(new IdentityHashMap<>());
  }
}
