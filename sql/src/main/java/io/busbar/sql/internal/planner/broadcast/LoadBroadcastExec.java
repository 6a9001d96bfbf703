package io.busbar.sql.internal.planner.broadcast;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.broadcast.DeferredRelation;
import io.busbar.sql.internal.planner.compat.CodegenUnaryExec;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.BroadcastMode;
import org.apache.spark.sql.catalyst.plans.physical.BroadcastPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * Sits on the streamed side of a broadcast join, and has each task load the {@link
 * DeferredRelation} before its first row. It also makes the stage depend on the broadcast's
 * shuffle, so that Spark computes lost pieces again.
 */
public final class LoadBroadcastExec extends CodegenUnaryExec {
  private static final long serialVersionUID = 1;

  /** Hides the broadcast's stage from Catalyst, which would take it for a child. */
  public static final class Source implements Serializable {
    private static final long serialVersionUID = 1;

    private final transient BroadcastQueryStageExec stage;

    Source(BroadcastQueryStageExec stage) {
      this.stage = stage;
    }
  }

  private final Source source;

  public LoadBroadcastExec(Source source, SparkPlan child) {
    super(child);
    this.source = source;
  }

  @Override
  public String nodeName() {
    return "BusbarLoadBroadcast";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(source, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of();
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new LoadBroadcastExec(source, child);
  }

  @Override
  public SparkPlan doCanonicalize() {
    return (SparkPlan) child().canonicalized();
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    List<RDD<InternalRow>> inputs = new ArrayList<>(list(super.inputRDDs()));
    inputs.set(0, loading(inputs.get(0)));
    return seq(inputs);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return loading(child().execute());
  }

  private RDD<InternalRow> loading(RDD<InternalRow> rows) {
    ExecutorBroadcastExec.Kept kept = ExecutorBroadcastExec.keptBy(source.stage).orElseThrow();
    if (BroadcastRule.isBeyondSparksLimits(kept, conf())) {
      throw new IllegalStateException(
          "A broadcast of "
              + Utils.bytesToString(kept.tableBytes())
              + " is over Spark's limit, and the operators above its join rule out a shuffle."
              + " Remove the broadcast hint, or lower spark.sql.autoBroadcastJoinThreshold.");
    }
    var mode = ((BroadcastPartitioning) source.stage.outputPartitioning()).mode();
    return new Loading(rows, kept, mode, source.stage.executeBroadcast());
  }

  /** Keeps a relation reachable until its task ends. */
  private record Holding(DeferredRelation relation) implements TaskCompletionListener {
    @Override
    public void onTaskCompletion(TaskContext task) {
      relation.close();
    }
  }

  private static final class Loading extends RDD<InternalRow> {
    private static final long serialVersionUID = 1;

    private final ExecutorBroadcastExec.Kept kept;
    private final BroadcastMode mode;
    private final Broadcast<DeferredRelation> relation;

    Loading(
        RDD<InternalRow> rows,
        ExecutorBroadcastExec.Kept kept,
        BroadcastMode mode,
        Broadcast<DeferredRelation> relation) {
      super(
          rows.context(),
          seq(
              List.of(
                  new OneToOneDependency<>(rows), kept.pieces().shuffled().dependencies().head())),
          classTag(InternalRow.class));
      this.kept = kept;
      this.mode = mode;
      this.relation = relation;
    }

    @Override
    public Partition[] getPartitions() {
      return rows().partitions();
    }

    /** Spark's union relies on it where the plan says that its inputs are partitioned alike. */
    @Override
    public Option<Partitioner> partitioner() {
      return rows().partitioner();
    }

    /** The shuffle changes neither the rows nor their order. */
    @Override
    public scala.Enumeration.Value getOutputDeterministicLevel() {
      return rows().outputDeterministicLevel();
    }

    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
      DeferredRelation shared = relation.value();
      shared.load(kept.pieces(), mode, kept.size().rows(), task);
      // Spark may hold the value only weakly, and the join must find this very instance.
      task.addTaskCompletionListener(new Holding(shared));
      return rows().iterator(partition, task);
    }

    private RDD<InternalRow> rows() {
      return firstParent(classTag(InternalRow.class));
    }
  }
}
