package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.Operator;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Scala;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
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
 * Spark's own sorts and merge join, run inside a task on rows that the task hands them. They spill.
 * They travel as bytes, so that only a task that needs them pays to rebuild them.
 */
final class MergeFallback {
  /** The driver must keep the plan for as long as tasks may use the bytes. */
  record Prepared(SparkPlan plan, byte[] serialized) {}

  private record Job(RDD<InternalRow> joined, Partition partition, Feed left, Feed right)
      implements Serializable {}

  private MergeFallback() {}

  static Prepared prepare(SortMergeJoinExec join) {
    List<Feed> feeds = new ArrayList<>();
    List<SparkPlan> sorts = new ArrayList<>();
    for (int side = 0; side < 2; side++) {
      feeds.add(new Feed(join.sparkContext()));
      var rows = new FeedExec(join.children().apply(side).output(), feeds.get(side));
      sorts.add(new SortExec(join.requiredChildOrdering().apply(side), false, rows, 0));
    }
    SparkPlan plan = Plans.withChildren(join, sorts);
    RDD<InternalRow> joined = plan.execute();
    ByteBuffer buffer =
        serializer()
            .serialize(
                new Job(joined, joined.partitions()[0], feeds.get(0), feeds.get(1)),
                Scala.tag(Job.class));
    return new Prepared(plan, org.apache.spark.network.util.JavaUtils.bufferToArray(buffer));
  }

  static Iterator<InternalRow> join(
      byte[] serialized,
      Iterator<InternalRow> left,
      Iterator<InternalRow> right,
      SQLMetric output) {
    Job job =
        serializer()
            .deserialize(
                ByteBuffer.wrap(serialized),
                MergeFallback.class.getClassLoader(),
                Scala.tag(Job.class));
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

  /** One partition of whatever rows it is handed. */
  static final class Feed extends RDD<InternalRow> {
    private static final long serialVersionUID = 1;

    private transient @Nullable Iterator<InternalRow> rows;

    Feed(SparkContext spark) {
      super(spark, seq(List.of()), Scala.tag(InternalRow.class));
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

  static final class FeedExec extends Operator {
    private static final long serialVersionUID = 1;

    private final Seq<Attribute> output;
    private final Feed feed;

    FeedExec(Seq<Attribute> output, Feed feed) {
      this.output = output;
      this.feed = feed;
    }

    @Override
    protected List<Object> arguments() {
      return List.of(output, feed);
    }

    @Override
    protected SparkPlan with(List<SparkPlan> children) {
      return this;
    }

    @Override
    public Seq<SparkPlan> children() {
      return seq(List.of());
    }

    @Override
    public Seq<Attribute> output() {
      return output;
    }

    @Override
    public RDD<InternalRow> doExecute() {
      return feed;
    }
  }
}
