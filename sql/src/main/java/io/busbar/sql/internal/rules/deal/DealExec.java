package io.busbar.sql.internal.rules.deal;

import io.busbar.sql.internal.rules.plan.Passage;
import io.busbar.sql.internal.rules.plan.Scala;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Function1;

/** Stands where Spark would sort the rows of a round-robin exchange, and counts them. */
public final class DealExec extends Passage {
  private static final long serialVersionUID = 1;

  public DealExec(SparkPlan child) {
    super(child);
  }

  @Override
  protected List<Object> arguments() {
    return List.of(child());
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new DealExec(child);
  }

  @Override
  protected Map<String, String> counters() {
    return Map.of("rowsDealt", "rows dealt unsorted");
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child()
        .execute()
        .map(new Counting(longMetric("rowsDealt")), Scala.tag(InternalRow.class));
  }

  private record Counting(SQLMetric rows)
      implements Function1<InternalRow, InternalRow>, Serializable {
    @Override
    public InternalRow apply(InternalRow row) {
      rows.add(1);
      return row;
    }
  }
}
