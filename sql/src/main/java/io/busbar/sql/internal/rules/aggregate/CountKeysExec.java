package io.busbar.sql.internal.rules.aggregate;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.GeneratedPassage;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/** Feeds a partial aggregate, or the way around it. See {@link SkipAggregateExec}. */
public final class CountKeysExec extends GeneratedPassage {
  private static final long serialVersionUID = 1;

  /** The first two are fields of the generated class. */
  private record Diversion(
      String passing, String keys, List<Expression> key, Function<Seq<ExprCode>, String> around) {}

  private transient @Nullable Diversion diversion;
  private transient @Nullable String inputLoop;

  public CountKeysExec(SparkPlan child) {
    super(child);
  }

  static List<Expression> keyOf(HashAggregateExec aggregate) {
    return list(aggregate.groupingExpressions()).stream()
        .map(part -> part instanceof Alias alias ? alias.child() : (Expression) part)
        .toList();
  }

  void divert(
      String passing, String keys, List<Expression> key, Function<Seq<ExprCode>, String> around) {
    diversion = new Diversion(passing, keys, key, around);
  }

  /** Returns the generated method that reads input until a row has been given, or none is left. */
  String inputLoop() {
    return requireNonNull(inputLoop);
  }

  @Override
  protected List<Object> arguments() {
    return List.of(child());
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new CountKeysExec(child);
  }

  @Override
  public AttributeSet usedInputs() {
    return inputSet();
  }

  @Override
  public boolean needStopCheck() {
    return true;
  }

  @Override
  public String doProduce(CodegenContext code) {
    String name = code.freshName("readInput");
    inputLoop =
        code.addNewFunction(
            name,
            "private void %s() throws java.io.IOException {\n%s\n}"
                .formatted(name, super.doProduce(code)),
            false);
    return inputLoop + "();";
  }

  @Override
  public String doConsume(CodegenContext code, Seq<ExprCode> columns, ExprCode row) {
    Diversion way = diversion;
    if (way == null) {
      return consume(code, columns, null);
    }
    ExprCode hash = evaluate(code, KeyCodes.hash(way.key), columns);
    return """
    if (%s) {
      %s
      %s.add(%s);
      %s
    } else {
      %s
    }
    """
        .formatted(
            way.passing,
            hash.code(),
            way.keys,
            hash.value(),
            way.around.apply(columns),
            consume(code, columns, null));
  }
}
