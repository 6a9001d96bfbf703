package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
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

  /** As {@link #any}, but looks into stages too. */
  public static boolean anyInput(SparkPlan plan, Predicate<SparkPlan> test) {
    Set<SparkPlan> seen = identitySet();
    Deque<SparkPlan> left = new ArrayDeque<>(List.of(plan));
    while (!left.isEmpty()) {
      SparkPlan node = left.remove();
      if (test.test(node)) {
        return true;
      }
      inputs(node).stream().filter(seen::add).forEach(left::add);
    }
    return false;
  }

  /** Returns whether a node reads a shuffle or a broadcast, and so begins a stage. */
  public static boolean isExchange(SparkPlan node) {
    return node instanceof Exchange
        || node instanceof ExchangeQueryStageExec
        || node instanceof ReusedExchangeExec;
  }

  /** Returns the leaves and exchanges that the tasks which compute a node read. */
  public static Stream<SparkPlan> stageInputs(SparkPlan node) {
    return isExchange(node) || node.children().isEmpty()
        ? Stream.of(node)
        : list(node.children()).stream().flatMap(Plans::stageInputs);
  }

  /** Returns whether every attempt at a partition of a leaf gives its rows in one order. */
  public static boolean isOrderedScan(SparkPlan node) {
    return node instanceof FileSourceScanExec
        || node instanceof BatchScanExec
        || node instanceof RangeExec
        || node instanceof LocalTableScanExec
        || node.getClass().getSimpleName().equals("HiveTableScanExec");
  }

  public static SparkPlan mapChildren(SparkPlan node, UnaryOperator<SparkPlan> change) {
    return withChildren(node, list(node.children()).stream().map(change).toList());
  }

  public static SparkPlan withChildren(SparkPlan node, List<SparkPlan> children) {
    return (SparkPlan) node.withNewChildren(seq(children));
  }

  /** Returns what the node's constructor took, for {@code makeCopy}. */
  public static Object[] argumentsOf(SparkPlan node) {
    return IntStream.range(0, node.productArity()).mapToObj(node::productElement).toArray();
  }

  public static SparkPlan child(SparkPlan node) {
    return node.children().apply(0);
  }

  public static boolean isDeterministic(SparkPlan node) {
    return list(node.expressions()).stream().allMatch(Expression::deterministic);
  }

  /** Returns whether a node is deterministic, and of one of the types. */
  public static boolean isOneOf(SparkPlan node, List<Class<?>> types) {
    return types.stream().anyMatch(type -> type.isInstance(node)) && isDeterministic(node);
  }

  /** Nodes are equal by their content, which is neither cheap nor what tells two places apart. */
  public static <T> Set<T> identitySet() {
    return Collections.newSetFromMap(new IdentityHashMap<>());
  }
}
