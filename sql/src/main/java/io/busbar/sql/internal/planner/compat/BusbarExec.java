package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.collection.immutable.IndexedSeq;

/**
 * The base of Busbar's physical plan nodes. Spark expects a node to be a Scala case class, so this
 * class derives the methods of a case class from {@link #arguments}.
 */
public abstract class BusbarExec extends SparkPlan {
  private static final long serialVersionUID = 1;

  private transient scala.collection.immutable.@Nullable Map<String, SQLMetric> metrics;

  /**
   * Returns the arguments of the node's only public constructor, in order. Spark copies a node by
   * passing them to that constructor, and compares nodes by them.
   */
  protected abstract List<Object> arguments();

  /** Returns a copy of this node with other children. */
  protected abstract SparkPlan withChildren(List<SparkPlan> children);

  /**
   * Returns the node's name in EXPLAIN and the SQL tab. Users rely on it, so it does not follow the
   * name of the class.
   */
  @Override
  public abstract String nodeName();

  /** Returns what EXPLAIN prints after the node's name. Spark leaves out children. */
  protected List<Object> explainArguments() {
    return arguments();
  }

  /** Creates the node's SQL metrics, by their keys. It is called at most once, on first use. */
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of();
  }

  /** Creates a SQL metric that adds up counts. */
  protected final SQLMetric counter(String label) {
    return SQLMetrics.createMetric(sparkContext(), label);
  }

  @Override
  public final synchronized scala.collection.immutable.Map<String, SQLMetric> metrics() {
    if (metrics == null) {
      metrics = ScalaConversions.map(createMetrics());
    }
    return metrics;
  }

  @Override
  public final Iterator<Object> stringArgs() {
    return seq(explainArguments()).iterator();
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return withChildren(list(children));
  }

  @Override
  public int productArity() {
    return arguments().size();
  }

  @Override
  public Object productElement(int index) {
    return arguments().get(index);
  }

  @Override
  @SuppressWarnings("EqualsGetClass")
  public boolean canEqual(Object other) {
    return other.getClass() == getClass();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof BusbarExec operator
        && canEqual(operator)
        && arguments().equals(operator.arguments());
  }

  @Override
  public int hashCode() {
    return arguments().hashCode();
  }
}
