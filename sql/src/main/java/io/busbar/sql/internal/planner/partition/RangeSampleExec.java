package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.DataTypes;
import scala.Function1;
import scala.Option;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/**
 * Sits below a range shuffle, and answers its request for a sample from a {@link SamplePlan}.
 *
 * <p>Spark's exchange derives two RDDs from its input: the sample through {@code
 * mapPartitionsInternal}, and the shuffle through another method. This node's RDD overrides the
 * first. The sample's rows lack all but their keys, and are not {@code UnsafeRow}s. So a build of
 * Spark that shuffled them would fail, and could not give a wrong result.
 */
public final class RangeSampleExec extends UnaryExec {
  private static final long serialVersionUID = 1;
  private final SamplePlan sample;

  /**
   * Keeps the metrics of the sample's operators alive, since Spark holds accumulators only weakly.
   */
  private final transient List<SparkPlan> samplePlans =
      new java.util.concurrent.CopyOnWriteArrayList<>();

  private final transient Option<org.apache.spark.sql.SparkSession> session =
      org.apache.spark.sql.SparkSession.getActiveSession();

  public RangeSampleExec(SamplePlan sample, SparkPlan child) {
    super(child);
    this.sample = sample;
  }

  @Override
  public String nodeName() {
    return "BusbarRangeSample";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(sample, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(seq(sample.keyColumns()));
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new RangeSampleExec(sample, child);
  }

  @Override
  public SparkPlan doCanonicalize() {
    return (SparkPlan) child().canonicalized();
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of("sampledRows", counter("rows read for the sample"));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new Sampled(child().execute(), session.get().withActive(this::keys));
  }

  /** Returns rows that have the child's columns, but values only in those of the keys. */
  private RDD<InternalRow> keys() {
    List<NamedExpression> columns =
        list(output()).stream()
            .map(
                column ->
                    Expressions.positionOf(column, sample.keyColumns()) >= 0
                        ? column
                        : Expressions.named(new Literal(null, DataTypes.NullType), column))
            .toList();
    SparkPlan plan =
        SqlShims.withCodegen(new ProjectExec(seq(columns), sample.over(child()).orElseThrow()));
    samplePlans.add(plan);
    return plan.execute()
        .map(
            new NotShuffleable(longMetric("sampledRows"), new JoinedRow()),
            classTag(InternalRow.class));
  }

  private record NotShuffleable(SQLMetric rows, JoinedRow wrapper)
      implements Function1<InternalRow, InternalRow>, Serializable {
    @Override
    public InternalRow apply(InternalRow row) {
      rows.add(1);
      return wrapper.apply(row, row);
    }
  }

  private static final class Sampled extends RDD<InternalRow> {
    private static final long serialVersionUID = 1;
    private final transient RDD<InternalRow> keys;

    Sampled(RDD<InternalRow> rows, RDD<InternalRow> keys) {
      super(rows, classTag(InternalRow.class));
      this.keys = keys;
    }

    @Override
    public <U> RDD<U> mapPartitionsInternal(
        Function1<Iterator<InternalRow>, Iterator<U>> function,
        boolean preservesPartitioning,
        ClassTag<U> tag) {
      return keys.mapPartitionsInternal(function, preservesPartitioning, tag);
    }

    @Override
    public Partition[] getPartitions() {
      return firstParent(classTag(InternalRow.class)).partitions();
    }

    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
      return this.<InternalRow>firstParent(classTag(InternalRow.class)).iterator(partition, task);
    }
  }
}
