package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnaryExecNode;
import scala.collection.immutable.Seq;

/**
 * A plan node with one child. By default it has the child's columns, partitioning, ordering and
 * rows.
 */
public abstract class UnaryExec extends BusbarExec implements UnaryExecNode {
  private static final long serialVersionUID = 1;

  private final SparkPlan child;

  protected UnaryExec(SparkPlan child) {
    this.child = child;
  }

  /** A subclass whose constructor takes more than the child must override this. */
  @Override
  protected List<Object> arguments() {
    return List.of(child);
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
  protected SparkPlan withChildren(List<SparkPlan> children) {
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

  /**
   * The accessor through which Spark 3.5's {@code UnaryExecNode} calls a protected method. Scala's
   * compiler would generate it.
   */
  public String org$apache$spark$sql$execution$UnaryExecNode$$super$formattedNodeName() {
    return formattedNodeName();
  }
}
