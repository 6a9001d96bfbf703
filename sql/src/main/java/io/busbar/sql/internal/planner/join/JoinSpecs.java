package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.join.JoinKind;
import io.busbar.sql.internal.join.JoinSpec;
import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.KeyHashExpressions;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.rows.ProjectionFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/** Translates Spark's sort-merge join into the {@link JoinSpec} that a hash join's tasks need. */
final class JoinSpecs {
  private JoinSpecs() {}

  /**
   * Returns the spec of a join, with all expressions bound to column positions.
   *
   * @param feedsProjection whether the parent accepts any {@code InternalRow}, so that joined rows
   *     need not be copied into {@code UnsafeRow}s
   */
  static JoinSpec of(SortMergeJoinExec join, boolean feedsProjection) {
    List<Expression> leftKey = list(join.leftKeys());
    List<Expression> rightKey = list(join.rightKeys());
    List<Expression> checks = new ArrayList<>();
    // Different keys may share a hash, unless the hash is the key itself.
    for (int i = 0; i < leftKey.size() && !KeyHash.isExact(leftKey); i++) {
      checks.add(new EqualTo(leftKey.get(i), rightKey.get(i)));
    }
    if (join.condition().isDefined()) {
      checks.add(join.condition().get());
    }
    List<Attribute> both = new ArrayList<>(list(join.left().output()));
    both.addAll(list(join.right().output()));
    JoinKind kind = JoinKind.of(join.joinType()).orElseThrow();

    return new JoinSpec(
        kind,
        side(join.left(), leftKey),
        side(join.right(), rightKey),
        checks.stream().reduce(And::new).map(all -> Expressions.bind(all, both)).orElse(null),
        feedsProjection || kind == JoinKind.SEMI || kind == JoinKind.ANTI
            ? null
            : copying(list(join.output())));
  }

  private static JoinSpec.Side side(SparkPlan plan, List<Expression> key) {
    return new JoinSpec.Side(
        plan.output().size(),
        Expressions.bind(KeyHashExpressions.forJoin(key), list(plan.output())));
  }

  private static ProjectionFactory copying(List<Attribute> output) {
    return Projections.of(
        IntStream.range(0, output.size())
            .<Expression>mapToObj(
                i -> new BoundReference(i, output.get(i).dataType(), output.get(i).nullable()))
            .toList());
  }
}
