package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.filter.RuntimeFilterProbe;
import io.busbar.sql.internal.filter.RuntimeFilterSource;
import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.planner.compat.CodegenUnaryExec;
import io.busbar.sql.internal.planner.compat.RowFilter;
import io.busbar.sql.internal.planner.tree.Expressions;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Function1;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * Drops the rows whose key cannot match in a join further up. It may let any row pass, since the
 * join still compares the keys.
 */
public final class RuntimeFilterExec extends CodegenUnaryExec implements RowFilter {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> key;
  private final RuntimeFilterSource source;
  private final boolean mayBypass;

  /**
   * Creates a filter on a key of the child.
   *
   * @param mayBypass whether the filter may stop checking rows while it drops few. That is not
   *     allowed where the rows of a key must all pass or all be dropped, nor where a retry may see
   *     the rows in another order.
   */
  public RuntimeFilterExec(
      Seq<Expression> key, RuntimeFilterSource source, boolean mayBypass, SparkPlan child) {
    super(child);
    this.key = key;
    this.source = source;
    this.mayBypass = mayBypass;
  }

  JoinKey key() {
    return new JoinKey(list(key));
  }

  RuntimeFilterSource source() {
    return source;
  }

  @Override
  public String nodeName() {
    return "BusbarKeyFilter";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(key, source, mayBypass, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(key() + " in " + source);
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new RuntimeFilterExec(key, source, mayBypass, child);
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of(
        "rowsDropped", counter("rows dropped"), "rowsUnchecked", counter("rows passed unchecked"));
  }

  /**
   * Generated code computes a column only when it is first used. If a column may fail, all are
   * computed here, so that a dropped row still fails.
   */
  @Override
  public AttributeSet usedInputs() {
    return KeyLineage.hasLazyHazards(child()) ? inputSet() : references();
  }

  @Override
  public String doConsume(CodegenContext ctx, Seq<ExprCode> columns, ExprCode row) {
    if (source.summary().isEmpty()) {
      return consume(ctx, columns, null);
    }
    String probe =
        addField(
            ctx,
            RuntimeFilterProbe.class.getName(),
            "probe",
            "%s.newProbe(%b, %s, %s)"
                .formatted(
                    ctx.addReferenceObj("source", source, null),
                    mayBypass,
                    metricTerm(ctx, "rowsDropped"),
                    metricTerm(ctx, "rowsUnchecked")));
    String passes = ctx.freshName("passes");
    ExprCode value = evaluate(ctx, boundKeyHash(), columns);
    return """
    boolean %1$s = %2$s.bypassesNextRow();
    if (!%1$s) {
      %3$s
      %1$s = %2$s.passes(%4$s, %5$s);
    }
    if (%1$s) {
      %6$s
    }
    """
        .formatted(
            passes,
            probe,
            value.code(),
            value.isNull(),
            value.value(),
            consume(ctx, columns, null));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    if (source.summary().isEmpty()) {
      return child().execute();
    }
    var filtering =
        new Filtering(
            boundKeyHash(),
            source,
            mayBypass,
            longMetric("rowsDropped"),
            longMetric("rowsUnchecked"));
    return child().execute().mapPartitions(filtering, true, classTag(InternalRow.class));
  }

  private Expression boundKeyHash() {
    return Expressions.bind(key().keyHash(), list(output()));
  }

  private record Filtering(
      Expression keyHash,
      RuntimeFilterSource source,
      boolean mayBypass,
      SQLMetric dropped,
      SQLMetric unchecked)
      implements Function1<Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<InternalRow> rows) {
      RuntimeFilterProbe probe = source.newProbe(mayBypass, dropped, unchecked);
      var keyReader = new KeyHashReader(keyHash);
      return rows.filter(
          row -> probe.bypassesNextRow() || probe.passes(!keyReader.read(row), keyReader.hash()));
    }
  }
}
