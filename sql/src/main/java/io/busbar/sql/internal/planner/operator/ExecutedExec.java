package io.busbar.sql.internal.planner.operator;

import io.busbar.sql.internal.planner.compat.LeafExec;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import scala.collection.immutable.Seq;

/** A leaf for rows whose RDD exists already. They must be {@code UnsafeRow}s. */
public final class ExecutedExec extends LeafExec {
  private static final long serialVersionUID = 1;

  private final Seq<Attribute> output;
  private final transient RDD<InternalRow> rows;

  public ExecutedExec(Seq<Attribute> output, RDD<InternalRow> rows) {
    this.output = output;
    this.rows = rows;
  }

  @Override
  public String nodeName() {
    return "BusbarRows";
  }

  @Override
  protected List<Object> arguments() {
    return Arrays.asList(output, rows);
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(output);
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return rows;
  }
}
