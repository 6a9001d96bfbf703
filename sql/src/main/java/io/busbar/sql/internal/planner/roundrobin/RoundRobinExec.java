package io.busbar.sql.internal.planner.roundrobin;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;

import io.busbar.sql.internal.planner.compat.UnaryExec;
import java.io.Serializable;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Function1;

/**
 * Counts the rows that enter a round-robin exchange unsorted. It also marks the rewrite in EXPLAIN.
 */
public final class RoundRobinExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  public RoundRobinExec(SparkPlan child) {
    super(child);
  }

  @Override
  public String nodeName() {
    return "BusbarDeal";
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new RoundRobinExec(child);
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of("rowsDealt", counter("rows dealt unsorted"));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child()
        .execute()
        .map(new Counting(longMetric("rowsDealt")), classTag(InternalRow.class));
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
