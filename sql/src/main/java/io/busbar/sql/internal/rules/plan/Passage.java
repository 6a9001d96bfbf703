package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import java.util.List;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnaryExecNode;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.HashMap;
import scala.collection.immutable.HashMap$;
import scala.collection.immutable.Seq;

/** A node whose rows, unless it says otherwise, are its child's. */
public abstract class Passage extends Operator implements UnaryExecNode {
  private static final long serialVersionUID = 1;

  private final SparkPlan child;
  private transient @Nullable HashMap<String, SQLMetric> metrics;

  protected Passage(SparkPlan child) {
    this.child = child;
  }

  /** Returns the counts that the node shows in the SQL tab: each one's label, by its key. */
  protected Map<String, String> counters() {
    return Map.of();
  }

  @Override
  public synchronized scala.collection.immutable.Map<String, SQLMetric> metrics() {
    if (metrics == null) {
      HashMap<String, SQLMetric> made = HashMap$.MODULE$.empty();
      for (Map.Entry<String, String> counter : counters().entrySet()) {
        made =
            made.updated(
                counter.getKey(), SQLMetrics.createMetric(sparkContext(), counter.getValue()));
      }
      metrics = made;
    }
    return metrics;
  }

  @Override
  public SparkPlan child() {
    return child;
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of(child));
  }

  @Override
  protected SparkPlan with(List<SparkPlan> children) {
    return withNewChildInternal(children.get(0));
  }

  @Override
  public Seq<Attribute> output() {
    return child.output();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return child.outputOrdering();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return child.execute();
  }

  /** How Spark 3.5's trait reaches a protected method. Scala's compiler would have added this. */
  public String org$apache$spark$sql$execution$UnaryExecNode$$super$formattedNodeName() {
    return formattedNodeName();
  }
}
