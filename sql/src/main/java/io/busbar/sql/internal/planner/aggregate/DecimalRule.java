package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.FreeOrder;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;

/**
 * Makes partial aggregates compute decimals in {@code long}s: the arithmetic in their arguments
 * with {@link DecimalArithmetic}, and totals of over 18 digits with {@link WideDecimalSum}. A
 * projection turns those totals into Spark's buffers, so the shuffle and the final aggregate stay
 * as they are.
 */
public final class DecimalRule {
  private DecimalRule() {}

  public static SparkPlan apply(SparkPlan plan) {
    boolean isSkipped = plan instanceof SkipPartialAggregateExec;
    SparkPlan node = isSkipped ? Plans.child(plan) : plan;
    if (roleOf(node) != Role.AGGREGATE
        || !(node instanceof BaseAggregateExec aggregate)
        || !mayRewrite(aggregate)) {
      return Plans.mapChildren(plan, DecimalRule::apply);
    }
    List<NamedExpression> output =
        new ArrayList<>(
            list(aggregate.resultExpressions()).subList(0, aggregate.groupingExpressions().size()));
    List<NamedExpression> converted =
        new ArrayList<>(output.stream().map(NamedExpression::toAttribute).toList());
    List<AggregateExpression> calls = new ArrayList<>();
    for (AggregateExpression call : list(aggregate.aggregateExpressions())) {
      var function = (AggregateFunction) DecimalArithmetic.in(call.aggregateFunction());
      List<Attribute> sparkBuffers =
          list(node.output())
              .subList(converted.size(), converted.size() + function.aggBufferAttributes().size());
      if (maySumWide(aggregate, call.aggregateFunction())) {
        var sum =
            new WideDecimalSum(
                function.children().apply(0), (DecimalType) sparkBuffers.get(0).dataType());
        output.addAll(list(sum.inputAggBufferAttributes()));
        converted.add(Expressions.named(sum.total(), sparkBuffers.get(0)));
        converted.add(
            Expressions.named(
                function instanceof Sum ? sum.isEmpty() : sum.count(), sparkBuffers.get(1)));
        function = sum;
      } else {
        output.addAll(sparkBuffers);
        converted.addAll(sparkBuffers);
      }
      calls.add(
          function == call.aggregateFunction()
              ? call
              : new AggregateExpression(
                  function, call.mode(), call.isDistinct(), call.filter(), call.resultId()));
    }
    SparkPlan rewritten = Plans.mapChildren(node, DecimalRule::rewriteInput);
    if (!calls.equals(list(aggregate.aggregateExpressions()))) {
      rewritten = SqlShims.copyOfAggregate(rewritten, calls, output);
    }
    rewritten = isSkipped ? Plans.withChildren(plan, List.of(rewritten)) : rewritten;
    return converted.size() == output.size()
        ? rewritten
        : new ProjectExec(seq(converted), rewritten);
  }

  private static boolean mayRewrite(BaseAggregateExec aggregate) {
    List<AggregateExpression> calls = list(aggregate.aggregateExpressions());
    return !calls.isEmpty()
        && !(aggregate instanceof ObjectHashAggregateExec)
        && calls.stream().allMatch(call -> call.mode().equals(Partial$.MODULE$))
        && Collections.disjoint(
            Hazard.of((SparkPlan) aggregate), Set.of(Hazard.OPAQUE, Hazard.USER_CODE));
  }

  /**
   * Without keys, Spark keeps its total as an object, which is as fast. Its sort-based aggregate
   * lets a total exceed its precision for a while. And with buffers of {@code long}s, its hash
   * aggregate uses a second table, which changes the order of its output.
   */
  private static boolean maySumWide(BaseAggregateExec aggregate, AggregateFunction function) {
    return roleOf(function) == Role.SUM
        && function.aggBufferAttributes().apply(0).dataType() instanceof DecimalType total
        && total.precision() > Decimal.MAX_LONG_DIGITS()
        && !aggregate.groupingExpressions().isEmpty()
        && (aggregate instanceof HashAggregateExec hashed
            ? FreeOrder.isMarked(hashed)
            : !Hazard.mayOverflowDecimal(function));
  }

  /** A subquery's products reach its aggregate as columns of a projection. */
  private static SparkPlan rewriteInput(SparkPlan node) {
    if (node instanceof CountKeysExec) {
      return Plans.mapChildren(node, DecimalRule::rewriteInput);
    }
    SparkPlan rewritten = apply(node);
    if (node.getClass() != ProjectExec.class) {
      return rewritten;
    }
    List<NamedExpression> columns = list(((ProjectExec) node).projectList());
    List<NamedExpression> faster =
        columns.stream()
            .map(column -> (NamedExpression) DecimalArithmetic.in((Expression) column))
            .toList();
    if (faster.equals(columns)) {
      return rewritten;
    }
    var projection = new ProjectExec(seq(faster), Plans.child(rewritten));
    projection.copyTagsFrom(node);
    return projection;
  }
}
