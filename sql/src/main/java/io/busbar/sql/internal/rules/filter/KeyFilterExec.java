package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.GeneratedPassage;
import io.busbar.sql.internal.rules.plan.Scala;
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

/** Drops rows whose key a join further up would not match. It may pass any row. */
public final class KeyFilterExec extends GeneratedPassage {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> key;
  private final KeySource source;
  private final boolean mayRest;

  /**
   * @param mayRest false where the rows of a key must all pass or all be dropped
   */
  public KeyFilterExec(Seq<Expression> key, KeySource source, boolean mayRest, SparkPlan child) {
    super(child);
    this.key = key;
    this.source = source;
    this.mayRest = mayRest;
  }

  Key key() {
    return new Key(list(key));
  }

  KeySource source() {
    return source;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(key, source, mayRest, child());
  }

  @Override
  public Iterator<Object> stringArgs() {
    return Scala.<Object>seq(List.of(key() + " in " + source)).iterator();
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new KeyFilterExec(key, source, mayRest, child);
  }

  @Override
  protected Map<String, String> counters() {
    return Map.of("rowsDropped", "rows dropped", "rowsUnchecked", "rows passed unchecked");
  }

  /** Generated code computes a column only when it is used, and a dropped row may still fail. */
  @Override
  public AttributeSet usedInputs() {
    return Lineage.defersHazards(child()) ? inputSet() : references();
  }

  @Override
  public String doConsume(CodegenContext code, Seq<ExprCode> columns, ExprCode row) {
    if (source.filter().isEmpty()) {
      return consume(code, columns, null);
    }
    String probe =
        field(
            code,
            KeyProbe.class.getName(),
            "probe",
            "%s.newProbe(%b, %s, %s)"
                .formatted(
                    code.addReferenceObj("source", source, null),
                    mayRest,
                    metricTerm(code, "rowsDropped"),
                    metricTerm(code, "rowsUnchecked")));
    String passes = code.freshName("passes");
    ExprCode value = evaluate(code, key().code(), columns);
    return """
    boolean %1$s = %2$s.rests();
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
            consume(code, columns, null));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    if (source.filter().isEmpty()) {
      return child().execute();
    }
    var filtering =
        new Filtering(
            Expressions.bind(key().code(), list(output())),
            source,
            mayRest,
            longMetric("rowsDropped"),
            longMetric("rowsUnchecked"));
    return child().execute().mapPartitions(filtering, true, Scala.tag(InternalRow.class));
  }

  private record Filtering(
      Expression code, KeySource source, boolean mayRest, SQLMetric dropped, SQLMetric unchecked)
      implements Function1<Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<InternalRow> rows) {
      KeyProbe probe = source.newProbe(mayRest, dropped, unchecked);
      var codes = new CodeReader(code);
      return rows.filter(row -> probe.rests() || probe.passes(!codes.read(row), codes.code()));
    }
  }
}
