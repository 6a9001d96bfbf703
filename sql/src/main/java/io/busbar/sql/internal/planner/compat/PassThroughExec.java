package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;

import io.busbar.sql.internal.rows.RowListener;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Function2;
import scala.collection.Iterator;

/** A plan node that looks at its child's rows, and neither changes nor drops any. */
public abstract class PassThroughExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  /** Is sent to the tasks, each of which calls it once. */
  public interface ListenerFactory extends Serializable {
    List<RowListener> forPartition(int partition);
  }

  protected PassThroughExec(SparkPlan child) {
    super(child);
  }

  /**
   * Leaves this node out, so that Spark still finds the exchanges and subqueries that it can reuse.
   */
  @Override
  public final SparkPlan doCanonicalize() {
    return (SparkPlan) child().canonicalized();
  }

  /** Returns the same rows, which are shown to each partition's listeners as they pass. */
  protected static RDD<InternalRow> withListeners(
      RDD<InternalRow> rows, ListenerFactory listeners) {
    return rows.mapPartitionsWithIndex(
        new AddListeners(listeners), true, classTag(InternalRow.class));
  }

  private record AddListeners(ListenerFactory listeners)
      implements Function2<Object, Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Object partition, Iterator<InternalRow> rows) {
      return RowListener.attach(rows, listeners.forPartition((Integer) partition));
    }
  }
}
