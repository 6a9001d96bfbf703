package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.decimal.LongDecimals;
import io.busbar.sql.internal.planner.compat.BusbarExpression;
import io.busbar.sql.internal.planner.compat.SqlShims;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * A sum, difference or product of decimals that {@link LongDecimals} computes if it can. For other
 * values it evaluates Spark's own expression, and so has Spark's rounding, nulls and errors.
 */
public final class DecimalArithmetic extends BusbarExpression {
  private static final long serialVersionUID = 1;
  private static final Map<Class<?>, String> METHODS =
      Map.of(Add.class, "add", Subtract.class, "subtract", Multiply.class, "multiply");

  private final Expression left;
  private final Expression right;
  private final Fallback fallback;

  /** Spark's expression, over a row of the two operands. */
  public record Fallback(BinaryArithmetic operation) implements Serializable {
    /** Generated code calls this. */
    public @Nullable Decimal apply(Decimal left, Decimal right) {
      return (Decimal) operation.eval(new GenericInternalRow(new Object[] {left, right}));
    }
  }

  public DecimalArithmetic(Expression left, Expression right, Fallback fallback) {
    this.left = left;
    this.right = right;
    this.fallback = fallback;
  }

  /**
   * Returns an expression with its decimal arithmetic replaced, or the same object if it has none.
   */
  static Expression in(Expression expression) {
    if (expression instanceof LambdaFunction || expression instanceof PlanExpression) {
      return expression;
    }
    List<Expression> children =
        list(expression.children()).stream().map(DecimalArithmetic::in).toList();
    if (!isReplaceable(expression)) {
      return (Expression) expression.withNewChildren(seq(children));
    }
    List<BoundReference> operands =
        IntStream.range(0, 2)
            .mapToObj(
                i -> new BoundReference(i, children.get(i).dataType(), children.get(i).nullable()))
            .toList();
    return new DecimalArithmetic(
        children.get(0),
        children.get(1),
        new Fallback((BinaryArithmetic) expression.withNewChildren(seq(operands))));
  }

  /** A result that Spark rounds to a smaller scale is left to Spark. */
  private static boolean isReplaceable(Expression expression) {
    if (!(METHODS.containsKey(expression.getClass())
        && expression.dataType() instanceof DecimalType result
        && expression.children().apply(0).dataType() instanceof DecimalType first
        && expression.children().apply(1).dataType() instanceof DecimalType second)) {
      return false;
    }
    int exactScale =
        expression instanceof Multiply
            ? first.scale() + second.scale()
            : Math.max(first.scale(), second.scale());
    return result.scale() == exactScale
        && Math.min(first.scale(), second.scale()) >= 0
        && Set.of("ANSI", "LEGACY").contains(SqlShims.evalMode(expression));
  }

  @Override
  protected List<Object> arguments() {
    return List.of(left, right, fallback);
  }

  @Override
  public Seq<Expression> children() {
    return seq(List.of(left, right));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new DecimalArithmetic(children.apply(0), children.apply(1), fallback);
  }

  @Override
  public DataType dataType() {
    return fallback.operation.dataType();
  }

  @Override
  public boolean nullable() {
    return left.nullable() || right.nullable() || fallback.operation.nullable();
  }

  @Override
  public @Nullable Object eval(InternalRow row) {
    var first = (Decimal) left.eval(row);
    var second = first == null ? null : (Decimal) right.eval(row);
    return first == null || second == null ? null : fallback.apply(first, second);
  }

  /** As in Spark, the right operand is not computed if the left is null. */
  @Override
  public ExprCode doGenCode(CodegenContext ctx, ExprCode result) {
    ExprCode first = left.genCode(ctx);
    ExprCode second = right.genCode(ctx);
    var type = (DecimalType) dataType();
    return withCode(
        result,
        """
        %1$s
        Decimal %2$s = null;
        if (!%3$s) {
          %4$s
          if (!%5$s) {
            %2$s = %6$s.%7$s(%8$s, %9$s, %10$s, %11$s);
            if (%2$s == null) %2$s = %12$s.apply(%8$s, %9$s);
          }
        }
        boolean %13$s = %2$s == null;
        """
            .formatted(
                first.code(),
                result.value(),
                first.isNull(),
                second.code(),
                second.isNull(),
                LongDecimals.class.getName(),
                METHODS.get(fallback.operation.getClass()),
                first.value(),
                second.value(),
                type.precision(),
                type.scale(),
                ctx.addReferenceObj("decimals", fallback, Fallback.class.getName()),
                result.isNull()));
  }

  @Override
  public String prettyName() {
    return "busbar_" + METHODS.get(fallback.operation.getClass());
  }

  @Override
  public String toString() {
    return prettyName() + "(" + left + ", " + right + ")";
  }
}
