package io.busbar.sql.internal.planner.operator;

import io.busbar.sql.internal.planner.compat.LeafExec;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import scala.collection.immutable.Seq;

/** Stands for the input of operators that are kept only for their description. It never runs. */
public final class PlaceholderExec extends LeafExec {
  private static final long serialVersionUID = 1;
  private final Seq<Attribute> output;

  public PlaceholderExec(Seq<Attribute> output) {
    this.output = output;
  }

  @Override
  public String nodeName() {
    return "BusbarPlaceholder";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(output);
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new IllegalStateException("A placeholder has no rows.");
  }
}
