package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.decimal.DecimalSums;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * The partial half of a sum or an average of decimals, whose buffers are three {@code long}s: the
 * two words of a {@link DecimalSums} total, and the count of the terms.
 */
public final class WideDecimalSum extends DeclarativeAggregate {
  private static final long serialVersionUID = 1;
  private static final Literal ZERO = new Literal(0L, DataTypes.LongType);
  private static final int HIGH = 0;
  private static final int LOW = 1;
  private static final int COUNT = 2;

  private final Expression term;
  private final DecimalType type;
  private final List<AttributeReference> buffers =
      Stream.of("high", "low", "count").map(WideDecimalSum::newBuffer).toList();

  /** {@code type} is that of Spark's total. */
  public WideDecimalSum(Expression term, DecimalType type) {
    this.term = term;
    this.type = type;
  }

  /** Returns the total, over the function's output. */
  Expression total() {
    return totalOf(list(inputAggBufferAttributes()));
  }

  /** Returns the count of the terms that were not null, over the function's output. */
  Expression count() {
    return inputAggBufferAttributes().apply(COUNT);
  }

  Expression isEmpty() {
    return new EqualTo(count(), ZERO);
  }

  @Override
  public Seq<AttributeReference> aggBufferAttributes() {
    return seq(buffers);
  }

  @Override
  public Seq<Expression> initialValues() {
    return seq(List.of(ZERO, ZERO, ZERO));
  }

  @Override
  public Seq<Expression> updateExpressions() {
    Expression high = buffers.get(HIGH);
    Expression low = buffers.get(LOW);
    Expression count = buffers.get(COUNT);
    var isNull = new IsNull(term);
    return seq(
        List.of(
            new If(
                isNull,
                high,
                call("addHigh", high, low, term, integer(type.precision()), integer(type.scale()))),
            new If(isNull, low, call("addLow", low, term, integer(type.scale()))),
            new If(isNull, count, call("plus", count, new Literal(1L, DataTypes.LongType)))));
  }

  @Override
  public Seq<Expression> mergeExpressions() {
    List<AttributeReference> other = list(inputAggBufferAttributes());
    return seq(
        List.of(
            call(
                "mergeHigh",
                buffers.get(HIGH),
                buffers.get(LOW),
                other.get(HIGH),
                other.get(LOW),
                integer(type.precision())),
            call("plus", buffers.get(LOW), other.get(LOW)),
            call("plus", buffers.get(COUNT), other.get(COUNT))));
  }

  @Override
  public Expression evaluateExpression() {
    return totalOf(buffers);
  }

  @Override
  public DataType dataType() {
    return type;
  }

  @Override
  public boolean nullable() {
    return true;
  }

  @Override
  public String prettyName() {
    return "busbar_sum";
  }

  @Override
  public Seq<Expression> children() {
    return seq(List.of(term));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new WideDecimalSum(children.apply(0), type);
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int index) {
    return index == 0 ? term : type;
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof WideDecimalSum;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WideDecimalSum sum && term.equals(sum.term) && type.equals(sum.type);
  }

  @Override
  public int hashCode() {
    return Objects.hash(term, type);
  }

  private Expression totalOf(List<AttributeReference> words) {
    return new DecimalSumCall(
        "toDecimal",
        type,
        seq(
            List.of(
                words.get(HIGH),
                words.get(LOW),
                integer(type.precision()),
                integer(type.scale()))));
  }

  private static Expression call(String method, Expression... arguments) {
    return new DecimalSumCall(method, DataTypes.LongType, seq(List.of(arguments)));
  }

  private static Literal integer(int value) {
    return new Literal(value, DataTypes.IntegerType);
  }

  private static AttributeReference newBuffer(String name) {
    return org.apache.spark.sql.catalyst.types.DataTypeUtils.toAttribute(
        DataTypes.createStructField(name, DataTypes.LongType, false));
  }
}
