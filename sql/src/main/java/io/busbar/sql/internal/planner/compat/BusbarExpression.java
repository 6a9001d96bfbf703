package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeBlock;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * The base of a Catalyst expression. It has the methods that Scala would generate for a case class,
 * and no children unless a subclass overrides that.
 */
public abstract class BusbarExpression extends Expression implements Serializable {
  private static final long serialVersionUID = 1;

  /** Returns the arguments of the expression's only public constructor, in order. */
  protected abstract List<Object> arguments();

  @Override
  public Seq<Expression> children() {
    return seq(List.of());
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return this;
  }

  @Override
  public int productArity() {
    return arguments().size();
  }

  @Override
  public Object productElement(int index) {
    return arguments().get(index);
  }

  @Override
  @SuppressWarnings("EqualsGetClass")
  public boolean canEqual(Object other) {
    return other.getClass() == getClass();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof BusbarExpression expression
        && canEqual(expression)
        && arguments().equals(expression.arguments());
  }

  @Override
  public int hashCode() {
    return arguments().hashCode();
  }

  /** Returns the result of {@code genCode}, with Java code that declares its two variables. */
  protected static ExprCode withCode(ExprCode result, String code) {
    return new ExprCode(
        new CodeBlock(seq(List.of(code)), seq(List.of())), result.isNull(), result.value());
  }
}
