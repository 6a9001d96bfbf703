package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.planner.compat.CodegenUnaryExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.KeyHashExpressions;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * The lower half of {@link SkipPartialAggregateExec}, directly below the aggregate. It sends each
 * row either into the aggregate or around it, and counts the keys of those that go around.
 */
public final class CountKeysExec extends CodegenUnaryExec {
  private static final long serialVersionUID = 1;

  /**
   * How to generate the path around the aggregate.
   *
   * @param isBypassing the name of the generated field that says whether rows take this path
   * @param detector the name of the generated field that holds the {@code RepeatedKeyDetector}
   * @param emitAsGroup generates the code that outputs a row as a group of its own
   */
  private record Bypass(
      String isBypassing,
      String detector,
      List<Expression> key,
      Function<Seq<ExprCode>, String> emitAsGroup) {}

  private transient @Nullable Bypass bypass;
  private transient @Nullable String inputLoop;

  public CountKeysExec(SparkPlan child) {
    super(child);
  }

  static List<Expression> keyOf(BaseAggregateExec aggregate) {
    return list(aggregate.groupingExpressions()).stream()
        .map(part -> part instanceof Alias alias ? alias.child() : (Expression) part)
        .toList();
  }

  void setBypass(
      String isBypassing,
      String detector,
      List<Expression> key,
      Function<Seq<ExprCode>, String> emitAsGroup) {
    bypass = new Bypass(isBypassing, detector, key, emitAsGroup);
  }

  /**
   * Returns the name of the generated method that reads input until a row has been output, or the
   * input has ended.
   */
  String inputLoop() {
    return requireNonNull(inputLoop);
  }

  @Override
  public String nodeName() {
    return "BusbarCountKeys";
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
  public String doProduce(CodegenContext ctx) {
    String name = ctx.freshName("readInput");
    inputLoop =
        ctx.addNewFunction(
            name,
            "private void %s() throws java.io.IOException {\n%s\n}"
                .formatted(name, super.doProduce(ctx)),
            false);
    return inputLoop + "();";
  }

  @Override
  public String doConsume(CodegenContext ctx, Seq<ExprCode> columns, ExprCode row) {
    Bypass route = bypass;
    if (route == null) {
      return consume(ctx, columns, null);
    }
    ExprCode hash =
        evaluate(
            ctx,
            Expressions.bind(KeyHashExpressions.forGrouping(route.key), list(output())),
            columns);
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
            route.isBypassing,
            hash.code(),
            route.detector,
            hash.value(),
            route.emitAsGroup.apply(columns),
            consume(ctx, columns, null));
  }
}
