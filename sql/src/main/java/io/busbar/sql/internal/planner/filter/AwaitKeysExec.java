package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.BusbarExec;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/**
 * Delays the exchange above it until some other stages have finished. Adaptive execution starts an
 * exchange once all stages below it have finished. So this node has the awaited stages as extra
 * children, and reads none of them.
 *
 * <p>No thread blocks, and each awaited stage is running or about to run. So whatever ends that
 * stage, including a failure or a cancellation, also ends the wait.
 */
public final class AwaitKeysExec extends BusbarExec {
  private static final long serialVersionUID = 1;

  private final SparkPlan input;
  private final Seq<SparkPlan> awaited;

  public AwaitKeysExec(SparkPlan input, Seq<SparkPlan> awaited) {
    this.input = input;
    this.awaited = awaited;
  }

  SparkPlan input() {
    return input;
  }

  @Override
  public String nodeName() {
    return "BusbarAwaitKeys";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(input, awaited);
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(Stream.concat(Stream.of(input), list(awaited).stream()).toList());
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new AwaitKeysExec(children.get(0), seq(children.subList(1, children.size())));
  }

  @Override
  public Seq<Attribute> output() {
    return input.output();
  }

  @Override
  public Partitioning outputPartitioning() {
    return input.outputPartitioning();
  }

  @Override
  public SparkPlan doCanonicalize() {
    return (SparkPlan) input.canonicalized();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return input.execute();
  }
}
