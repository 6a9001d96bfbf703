package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.BusbarExec;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/**
 * Runs the tasks of several plans as one stage. The first plan reads the ordinary partitions of
 * some shuffles, if there are any, and the others their hot partitions. All have the same columns,
 * and the same order within a task.
 */
public final class SplitSkewExec extends BusbarExec {
  private static final long serialVersionUID = 1;

  private final Seq<Attribute> output;
  private final Seq<SortOrder> ordering;
  private final Seq<SparkPlan> branches;

  public SplitSkewExec(Seq<Attribute> output, Seq<SortOrder> ordering, Seq<SparkPlan> branches) {
    this.output = output;
    this.ordering = ordering;
    this.branches = branches;
  }

  public static SparkPlan inPlaceOf(SparkPlan original, List<SparkPlan> branches) {
    return new SplitSkewExec(original.output(), original.outputOrdering(), seq(branches));
  }

  @Override
  public String nodeName() {
    return "BusbarSplitSkew";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(output, ordering, branches);
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of();
  }

  @Override
  public Seq<SparkPlan> children() {
    return branches;
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
    return new SplitSkewExec(output, ordering, seq(children));
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return ordering;
  }

  @Override
  public Partitioning outputPartitioning() {
    return new UnknownPartitioning(
        list(branches).stream()
            .mapToInt(branch -> branch.outputPartitioning().numPartitions())
            .sum());
  }

  /** {@code SparkContext.union} would merge the partitions of RDDs with equal partitioners. */
  @Override
  public RDD<InternalRow> doExecute() {
    return new org.apache.spark.rdd.UnionRDD<>(
        sparkContext(),
        seq(list(branches).stream().map(SparkPlan::execute).toList()),
        classTag(InternalRow.class));
  }
}
