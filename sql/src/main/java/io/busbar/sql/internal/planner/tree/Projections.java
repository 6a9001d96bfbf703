package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.rows.ProjectionFactory;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import scala.collection.immutable.Seq;

/** Makes the {@link ProjectionFactory projections} that tasks compile. */
public final class Projections {
  private Projections() {}

  /** Returns the projection of expressions that are already bound. */
  public static ProjectionFactory of(List<Expression> bound) {
    return new Bound(seq(bound));
  }

  /** Returns the projection of expressions over some columns. */
  public static ProjectionFactory of(
      List<? extends Expression> expressions, List<Attribute> columns) {
    return of(
        expressions.stream().map(expression -> Expressions.bind(expression, columns)).toList());
  }

  private record Bound(Seq<Expression> columns) implements ProjectionFactory {
    @Override
    public UnsafeProjection create() {
      return UnsafeProjection.create(columns);
    }
  }
}
