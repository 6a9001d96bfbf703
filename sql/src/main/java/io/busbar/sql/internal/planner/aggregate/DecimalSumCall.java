package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.decimal.DecimalSums;
import io.busbar.sql.internal.planner.compat.BusbarExpression;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/** A call of a method of {@link DecimalSums}, whose arguments are never null. */
public final class DecimalSumCall extends BusbarExpression {
  private static final long serialVersionUID = 1;
  private final String method;
  private final DataType type;
  private final Seq<Expression> arguments;
  private transient @Nullable Method resolved;

  /** The result is a {@code bigint}, or a decimal that may be null. */
  public DecimalSumCall(String method, DataType type, Seq<Expression> arguments) {
    this.method = method;
    this.type = type;
    this.arguments = arguments;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(method, type, arguments);
  }

  @Override
  public Seq<Expression> children() {
    return arguments;
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new DecimalSumCall(method, type, seq(list(children)));
  }

  @Override
  public DataType dataType() {
    return type;
  }

  @Override
  public boolean nullable() {
    return type instanceof DecimalType;
  }

  @Override
  public @Nullable Object eval(InternalRow row) {
    if (resolved == null) {
      resolved =
          Arrays.stream(DecimalSums.class.getMethods())
              .filter(found -> found.getName().equals(method))
              .findAny()
              .orElseThrow();
    }
    try {
      return resolved.invoke(
          null, list(arguments).stream().map(argument -> argument.eval(row)).toArray());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("DecimalSums." + method + " failed.", e);
    }
  }

  @Override
  public ExprCode doGenCode(CodegenContext ctx, ExprCode result) {
    List<ExprCode> values =
        list(arguments).stream().map(argument -> argument.genCode(ctx)).toList();
    return withCode(
        result,
        "%s\n%s %s = %s.%s(%s);\nboolean %s = %s;"
            .formatted(
                values.stream()
                    .map(value -> value.code().toString())
                    .collect(Collectors.joining("\n")),
                CodeGenerator.javaType(type),
                result.value(),
                DecimalSums.class.getName(),
                method,
                values.stream()
                    .map(value -> value.value().toString())
                    .collect(Collectors.joining(", ")),
                result.isNull(),
                nullable() ? result.value() + " == null" : "false"));
  }

  @Override
  public String toString() {
    return method
        + list(arguments).stream()
            .map(Object::toString)
            .collect(Collectors.joining(", ", "(", ")"));
  }
}
