package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.tree.Expressions;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.immutable.Seq;

/**
 * Recognizes what Spark's optimizer makes of several distinct aggregates: an {@code Expand} that
 * numbers the copies of each row in a column {@code gid}, an aggregate by the keys, the distinct
 * arguments and that number, and a second aggregate by the keys alone.
 */
final class DistinctRewrite {
  private DistinctRewrite() {}

  /** Returns whether a column of an {@code Expand} is the number of the copy. */
  private static boolean isCopyNumber(
      Expression column, Seq<Attribute> output, Seq<Seq<Expression>> projections) {
    int position = Expressions.positionOf(column, list(output));
    return position >= 0
        && output.apply(position).name().equals("gid")
        && list(projections).stream()
                .map(values -> values.apply(position))
                .filter(Literal.class::isInstance)
                .distinct()
                .count()
            == projections.size();
  }

  /**
   * Returns whether an expression of the second aggregate only picks up a value of the first. It is
   * a {@code first}, but has one row in each group, and so does not depend on any order.
   */
  static boolean picksUpValue(Expression expression, SparkPlan aggregate) {
    return expression instanceof AggregateExpression call
        && call.aggregateFunction().getClass() == First.class
        && call.aggregateFunction().children().apply(0) instanceof Attribute
        && call.filter().isDefined()
        && call.filter().get() instanceof EqualTo filter
        && filter.right().equals(new Literal(0, DataTypes.IntegerType))
        && aggregate.logicalLink().exists(logical -> numbersCopies(logical, filter.left()));
  }

  private static boolean numbersCopies(LogicalPlan plan, Expression column) {
    if (plan instanceof Expand expand) {
      return isCopyNumber(column, expand.output(), expand.projections());
    }
    return plan instanceof LogicalQueryStage stage
        ? numbersCopies(stage.logicalPlan(), column)
        : plan.children().size() == 1 && numbersCopies(plan.children().apply(0), column);
  }
}
