package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Predicate;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * A join as its tasks need it.
 *
 * @param check what rows with equal codes must also satisfy, over both sides' columns
 * @param result the output's columns, or null if the parent can take the rows as they are
 */
record JoinSpec(
    JoinKind kind,
    Side left,
    Side right,
    @Nullable Expression check,
    @Nullable Seq<Expression> result)
    implements Serializable {
  record Side(int columns, Expression code) implements Serializable {
    static Side of(SparkPlan plan, List<Expression> key) {
      return new Side(
          plan.output().size(), Expressions.bind(KeyCodes.of(key), list(plan.output())));
    }
  }

  static JoinSpec of(SortMergeJoinExec join, boolean feedsProjection) {
    List<Expression> leftKey = list(join.leftKeys());
    List<Expression> rightKey = list(join.rightKeys());
    List<Expression> checks = new ArrayList<>();
    for (int i = 0; i < leftKey.size() && !KeyCodes.isExact(leftKey); i++) {
      checks.add(new EqualTo(leftKey.get(i), rightKey.get(i)));
    }
    if (join.condition().isDefined()) {
      checks.add(join.condition().get());
    }
    List<Attribute> both = new ArrayList<>(list(join.left().output()));
    both.addAll(list(join.right().output()));
    List<Attribute> output = list(join.output());
    JoinKind kind = JoinKind.of(join.joinType()).orElseThrow();
    return new JoinSpec(
        kind,
        Side.of(join.left(), leftKey),
        Side.of(join.right(), rightKey),
        checks.stream().reduce(And::new).map(all -> Expressions.bind(all, both)).orElse(null),
        feedsProjection || kind == JoinKind.SEMI || kind == JoinKind.ANTI
            ? null
            : seq(
                IntStream.range(0, output.size())
                    .<Expression>mapToObj(
                        i ->
                            new BoundReference(
                                i, output.get(i).dataType(), output.get(i).nullable()))
                    .toList()));
  }

  Side side(boolean isLeft) {
    return isLeft ? left : right;
  }

  @Nullable BasePredicate newCheck() {
    if (check == null) {
      return null;
    }
    BasePredicate predicate = Predicate.create(check);
    predicate.initialize(TaskContext.getPartitionId());
    return predicate;
  }
}
