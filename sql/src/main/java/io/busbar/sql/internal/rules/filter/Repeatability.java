package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Operator;
import io.busbar.sql.internal.rules.plan.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;

/** Tells whether a plan gives the same set of rows each time. What it does not know, it doubts. */
final class Repeatability {
  private static final List<Class<?>> OPERATORS =
      List.of(
          ProjectExec.class,
          FilterExec.class,
          SortExec.class,
          UnionExec.class,
          ExpandExec.class,
          GenerateExec.class,
          BaseJoinExec.class,
          Exchange.class,
          ReusedExchangeExec.class,
          QueryStageExec.class,
          AQEShuffleReadExec.class,
          WholeStageCodegenExec.class,
          InputAdapter.class,
          ColumnarToRowExec.class,
          Operator.class);

  private Repeatability() {}

  /** A broadcast is computed once, but a shuffle's tasks run again when their output is lost. */
  static boolean keepsItsKeys(Exchange exchange) {
    return exchange instanceof BroadcastExchangeExec
        || (exchange instanceof ShuffleExchangeExec && repeats(exchange));
  }

  private static boolean repeats(SparkPlan plan) {
    return !Plans.anyInput(plan, node -> !isRepeatable(node));
  }

  private static boolean isRepeatable(SparkPlan node) {
    if (node instanceof InMemoryTableScanExec cache) {
      return repeats(cache.relation().cachedPlan());
    }
    if (node instanceof AdaptiveSparkPlanExec adaptive) {
      return repeats(adaptive.inputPlan());
    }
    if (node instanceof BaseAggregateExec aggregate) {
      return Plans.isDeterministic(node)
          && list(aggregate.aggregateExpressions()).stream()
              .allMatch(call -> ignoresOrder(call.aggregateFunction()));
    }
    return Plans.isOrderedScan(node) ? Plans.isDeterministic(node) : Plans.isOneOf(node, OPERATORS);
  }

  private static boolean ignoresOrder(AggregateFunction function) {
    boolean isExact =
        function.dataType() instanceof IntegralType || function.dataType() instanceof DecimalType;
    return function instanceof Count
        || function instanceof Min
        || function instanceof Max
        || (isExact && (function instanceof Sum || function instanceof Average));
  }
}
