package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.join.JoinFallback;
import io.busbar.sql.internal.planner.compat.LeafExec;
import io.busbar.sql.internal.planner.tree.Plans;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * The hash join's fallback: Spark's own sorts and sort-merge join, which can spill, run inside a
 * task on that task's two iterators. The driver plans them over placeholder RDDs and serializes the
 * result, so that only a task that needs them pays for deserializing them.
 */
final class SortMergeFallback {

  /**
   * The driver must keep the plan alive for as long as tasks may use the fallback, since it owns
   * the operators' metrics.
   */
  record Prepared(SparkPlan plan, JoinFallback fallback) {}

  private record Serialized(byte[] job) implements JoinFallback {
    @Override
    public Iterator<InternalRow> join(
        Iterator<InternalRow> left, Iterator<InternalRow> right, SQLMetric outputRows) {
      return run(job, left, right, outputRows);
    }
  }

  private record Job(
      RDD<InternalRow> joined, Partition partition, IteratorRdd left, IteratorRdd right)
      implements Serializable {}

  private SortMergeFallback() {}

  static Prepared prepare(SortMergeJoinExec join) {
    List<IteratorRdd> inputs = new ArrayList<>();
    List<SparkPlan> sorts = new ArrayList<>();
    for (int side = 0; side < 2; side++) {
      inputs.add(new IteratorRdd(join.sparkContext()));
      var rows = new IteratorScanExec(join.children().apply(side).output(), inputs.get(side));
      sorts.add(new SortExec(join.requiredChildOrdering().apply(side), false, rows, 0));
    }
    SparkPlan plan = Plans.withChildren(join, sorts);
    RDD<InternalRow> joined = plan.execute();
    ByteBuffer buffer =
        serializer()
            .serialize(
                new Job(joined, joined.partitions()[0], inputs.get(0), inputs.get(1)),
                classTag(Job.class));
    return new Prepared(plan, new Serialized(JavaUtils.bufferToArray(buffer)));
  }

  private static Iterator<InternalRow> run(
      byte[] serialized,
      Iterator<InternalRow> left,
      Iterator<InternalRow> right,
      SQLMetric output) {
    Job job =
        serializer()
            .deserialize(
                ByteBuffer.wrap(serialized),
                SortMergeFallback.class.getClassLoader(),
                classTag(Job.class));
    job.left.rows = left;
    job.right.rows = right;
    return job.joined
        .iterator(job.partition, TaskContext.get())
        .map(
            row -> {
              output.add(1);
              return row;
            });
  }

  private static SerializerInstance serializer() {
    return SparkEnv.get().closureSerializer().newInstance();
  }

  /** An RDD of one partition, whose rows the task sets after deserializing it. */
  static final class IteratorRdd extends RDD<InternalRow> {
    private static final long serialVersionUID = 1;

    private transient @Nullable Iterator<InternalRow> rows;

    IteratorRdd(SparkContext spark) {
      super(spark, seq(List.of()), classTag(InternalRow.class));
    }

    @Override
    public Partition[] getPartitions() {
      return new Partition[] {new OnlyPartition()};
    }

    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
      return requireNonNull(rows);
    }
  }

  private static final class OnlyPartition implements Partition {
    private static final long serialVersionUID = 1;

    @Override
    public int index() {
      return 0;
    }
  }

  static final class IteratorScanExec extends LeafExec {
    private static final long serialVersionUID = 1;

    private final Seq<Attribute> output;
    private final IteratorRdd input;

    IteratorScanExec(Seq<Attribute> output, IteratorRdd input) {
      this.output = output;
      this.input = input;
    }

    @Override
    public String nodeName() {
      return "BusbarFeed";
    }

    @Override
    protected List<Object> arguments() {
      return List.of(output, input);
    }

    @Override
    public Seq<Attribute> output() {
      return output;
    }

    @Override
    public RDD<InternalRow> doExecute() {
      return input;
    }
  }
}
