package io.busbar.sql.internal.planner.skew;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.partition.SplitSkewExec;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.Expressions;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Computes a full outer join without bringing the rows with null keys together. They match nothing.
 */
final class NullKeys {
  private NullKeys() {}

  /** Returns the join of two inputs, whose rows may be in any task. Each input is read twice. */
  static SparkPlan fullJoin(BaseJoinExec join, List<SparkPlan> sides, int partitions) {
    var node = (SparkPlan) join;
    List<SparkPlan> branches = new ArrayList<>();
    List<SparkPlan> withKeys = new ArrayList<>();
    for (int side = 0; side < 2; side++) {
      Expression hasNull =
          list(side == 0 ? join.leftKeys() : join.rightKeys()).stream()
              .<Expression>map(IsNull::new)
              .reduce(Or::new)
              .orElseThrow();
      branches.add(padded(new FilterExec(hasNull, sides.get(side)), list(node.output())));
      withKeys.add(new FilterExec(new Not(hasNull), sides.get(side)));
    }
    branches.add(Exchanges.overShuffled(node, withKeys, partitions));
    return SplitSkewExec.inPlaceOf(node, branches);
  }

  private static SparkPlan padded(SparkPlan side, List<Attribute> columns) {
    List<NamedExpression> values =
        columns.stream()
            .map(
                column ->
                    side.outputSet().contains(column)
                        ? column
                        : Expressions.named(new Literal(null, column.dataType()), column))
            .toList();
    return new ProjectExec(seq(values), side);
  }
}
