package io.busbar.sql.internal.join;

import io.busbar.sql.internal.rows.ProjectionFactory;
import java.io.Serializable;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a task needs to know of a join. All expressions are bound to column positions.
 *
 * @param condition what two rows with equal key hashes must also satisfy, over the left columns
 *     followed by the right ones; null if equal hashes are enough
 * @param outputProjection converts the output to {@code UnsafeRow}s; null if the parent can take
 *     the rows as they are
 */
public record JoinSpec(
    JoinKind kind,
    Side left,
    Side right,
    @Nullable Expression condition,
    @Nullable ProjectionFactory outputProjection)
    implements Serializable {
  /** One input: the number of its columns, and the expression that gives a row's key hash. */
  public record Side(int columns, Expression keyHash) implements Serializable {}

  Side side(boolean isLeft) {
    return isLeft ? left : right;
  }

  @Nullable BasePredicate compileCondition() {
    if (condition == null) {
      return null;
    }
    BasePredicate predicate = Predicate.create(condition);
    predicate.initialize(TaskContext.getPartitionId());
    return predicate;
  }
}
