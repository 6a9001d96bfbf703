package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** A plan node without children. */
public abstract class LeafExec extends BusbarExec {
  private static final long serialVersionUID = 1;

  @Override
  public final Seq<SparkPlan> children() {
    return seq(List.of());
  }

  @Override
  protected final SparkPlan withChildren(List<SparkPlan> children) {
    return this;
  }
}
