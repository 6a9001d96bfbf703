package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.CodegenUnaryExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.sketch.RepeatedKeyDetector;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.collection.immutable.Seq;

/**
 * Lets rows bypass a partial aggregate while their keys do not repeat. It works in generated code,
 * together with a node below the aggregate:
 *
 * <pre>
 * SkipPartialAggregateExec
 * +- HashAggregateExec (partial)
 *    +- CountKeysExec
 * </pre>
 *
 * <p>At first each row bypasses the aggregate, and is output as a group of its own. Once a {@link
 * RepeatedKeyDetector} finds that keys repeat, the aggregate gets all the remaining rows. Because
 * the bypass comes first, a task never builds a hash map that it does not need, and keys that recur
 * only after a long run of distinct ones are still combined.
 */
public final class SkipPartialAggregateExec extends CodegenUnaryExec {
  private static final long serialVersionUID = 1;

  private final int reducers;

  public SkipPartialAggregateExec(int reducers, SparkPlan child) {
    super(child);
    this.reducers = reducers;
  }

  int reducers() {
    return reducers;
  }

  @Override
  public String nodeName() {
    return "BusbarSkipAggregate";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(reducers, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of();
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new SkipPartialAggregateExec(reducers, child);
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of("rowsNotHashed", counter("rows not hashed"));
  }

  @Override
  public AttributeSet usedInputs() {
    return AttributeSet$.MODULE$.empty();
  }

  /**
   * A join below may produce several rows at a time. Those that bypass the aggregate must then be
   * copied.
   */
  @Override
  public boolean needCopyResult() {
    return child() instanceof HashAggregateExec aggregate
        && ((CodegenSupport) aggregate.child()).needCopyResult();
  }

  @Override
  public String doProduce(CodegenContext ctx) {
    if (!(child() instanceof HashAggregateExec aggregate
        && aggregate.child() instanceof CountKeysExec counter)) {
      return super.doProduce(ctx);
    }
    String isBypassing = addField(ctx, "boolean", "passing", "true");
    String type = RepeatedKeyDetector.class.getName();
    String detector = addField(ctx, type, "keys", "new " + type + "(" + reducers + ")");
    counter.setBypass(
        isBypassing,
        detector,
        CountKeysExec.keyOf(aggregate),
        columns -> codeForSingleRowGroup(ctx, aggregate, columns));
    String aggregating = super.doProduce(ctx);
    return """
    if (%1$s && %2$s.isWorthAggregating()) %1$s = false;
    if (%1$s) {
      %3$s();
    } else {
      %4$s
    }
    """
        .formatted(isBypassing, detector, counter.inputLoop(), aggregating);
  }

  /**
   * Generates the code that outputs one row as a group: its key, and the aggregate's buffers as
   * they are after one update.
   */
  private String codeForSingleRowGroup(
      CodegenContext ctx, HashAggregateExec aggregate, Seq<ExprCode> columns) {
    List<Expression> values = new ArrayList<>(CountKeysExec.keyOf(aggregate));
    for (AggregateExpression call : list(aggregate.aggregateExpressions())) {
      var function = (DeclarativeAggregate) call.aggregateFunction();
      List<AttributeReference> buffer = list(function.aggBufferAttributes());
      for (Expression update : list(function.updateExpressions())) {
        values.add(
            Expressions.replace(
                update,
                column -> {
                  int position = Expressions.positionOf(column, buffer);
                  return position < 0 ? column : function.initialValues().apply(position);
                }));
      }
    }
    List<Attribute> output = list(output());
    List<NamedExpression> named = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      named.add(Expressions.named(values.get(i), output.get(i)));
    }
    var projection = new ProjectExec(seq(named), aggregate.child());
    projection.parent_$eq(this);
    ctx.currentVars_$eq(columns);
    return metricTerm(ctx, "rowsNotHashed")
        + ".add(1);\n"
        + projection.doConsume(ctx, columns, null);
  }
}
