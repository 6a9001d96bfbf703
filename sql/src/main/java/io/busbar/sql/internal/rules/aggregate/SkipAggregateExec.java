package io.busbar.sql.internal.rules.aggregate;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.GeneratedPassage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Alias;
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
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * Stands above a partial aggregate, and {@link CountKeysExec} below it. At first each row goes
 * around the aggregate, as a group of its own. Once keys repeat, the aggregate gets the rest.
 *
 * <p>In this order a task never builds a map that it does not need, and keys that come round again
 * only after a long run of distinct ones are still combined.
 */
public final class SkipAggregateExec extends GeneratedPassage {
  private static final long serialVersionUID = 1;

  private final int reducers;

  public SkipAggregateExec(int reducers, SparkPlan child) {
    super(child);
    this.reducers = reducers;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(reducers, child());
  }

  @Override
  public Iterator<Object> stringArgs() {
    return seq(List.of()).iterator();
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new SkipAggregateExec(reducers, child);
  }

  @Override
  protected Map<String, String> counters() {
    return Map.of("rowsNotHashed", "rows not hashed");
  }

  @Override
  public AttributeSet usedInputs() {
    return AttributeSet$.MODULE$.empty();
  }

  /** Rows that go around the aggregate may come several at a time, from a join. */
  @Override
  public boolean needCopyResult() {
    return child() instanceof HashAggregateExec aggregate
        && ((CodegenSupport) aggregate.child()).needCopyResult();
  }

  @Override
  public String doProduce(CodegenContext code) {
    if (!(child() instanceof HashAggregateExec aggregate
        && aggregate.child() instanceof CountKeysExec counter)) {
      return super.doProduce(code);
    }
    String passing = field(code, "boolean", "passing", "true");
    String type = RepeatedKeys.class.getName();
    String keys = field(code, type, "keys", "new " + type + "(" + reducers + ")");
    counter.divert(
        passing,
        keys,
        CountKeysExec.keyOf(aggregate),
        columns -> asGroup(code, aggregate, columns));
    String aggregating = super.doProduce(code);
    return """
    if (%1$s && %2$s.areWorthAggregating()) %1$s = false;
    if (%1$s) {
      %3$s();
    } else {
      %4$s
    }
    """
        .formatted(passing, keys, counter.inputLoop(), aggregating);
  }

  @Override
  public String doConsume(CodegenContext code, Seq<ExprCode> columns, ExprCode row) {
    return consume(code, columns, null);
  }

  /** Returns code that gives the key, and the buffers as they are after their first update. */
  private String asGroup(CodegenContext code, HashAggregateExec aggregate, Seq<ExprCode> columns) {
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
      Attribute column = output.get(i);
      named.add(
          new Alias(
              values.get(i),
              column.name(),
              column.exprId(),
              seq(List.of()),
              Option.empty(),
              seq(List.of())));
    }
    var projection = new ProjectExec(seq(named), aggregate.child());
    projection.parent_$eq(this);
    code.currentVars_$eq(columns);
    return metricTerm(code, "rowsNotHashed")
        + ".add(1);\n"
        + projection.doConsume(code, columns, null);
  }
}
