package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Operator;
import io.busbar.sql.internal.rules.plan.Scala;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;

/** A shuffled join that sorts nothing where one side of a partition fits in the task's memory. */
public final class HashJoinExec extends Operator {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> leftKeys;
  private final Seq<Expression> rightKeys;
  private final JoinType joinType;
  private final Option<Expression> condition;
  private final SparkPlan left;
  private final SparkPlan right;
  private final boolean isSkewJoin;
  private final boolean feedsProjection;

  /** The join that this stands for, which knows the output and what it needs of its inputs. */
  private final SortMergeJoinExec merge;

  /**
   * Spark's operators take the session of the thread that makes them, which may have none later.
   */
  private final transient Option<SparkSession> session = SparkSession.getActiveSession();

  private transient @Nullable JoinMetrics counts;

  /** Spark holds the accumulators of their metrics only weakly. */
  private final transient List<SparkPlan> fallbackPlans = new CopyOnWriteArrayList<>();

  /**
   * @param feedsProjection whether the parent takes rows of any kind, and not only unsafe ones
   */
  public HashJoinExec(
      Seq<Expression> leftKeys,
      Seq<Expression> rightKeys,
      JoinType joinType,
      Option<Expression> condition,
      SparkPlan left,
      SparkPlan right,
      boolean isSkewJoin,
      boolean feedsProjection) {
    this.leftKeys = leftKeys;
    this.rightKeys = rightKeys;
    this.joinType = joinType;
    this.condition = condition;
    this.left = left;
    this.right = right;
    this.isSkewJoin = isSkewJoin;
    this.feedsProjection = feedsProjection;
    merge =
        new SortMergeJoinExec(leftKeys, rightKeys, joinType, condition, left, right, isSkewJoin);
  }

  static HashJoinExec inPlaceOf(
      SortMergeJoinExec join, SparkPlan left, SparkPlan right, boolean feedsProjection) {
    var hashed =
        new HashJoinExec(
            join.leftKeys(),
            join.rightKeys(),
            join.joinType(),
            join.condition(),
            left,
            right,
            join.isSkewJoin(),
            feedsProjection);
    hashed.copyTagsFrom(join);
    return hashed;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(
        leftKeys, rightKeys, joinType, condition, left, right, isSkewJoin, feedsProjection);
  }

  @Override
  public scala.collection.Iterator<Object> stringArgs() {
    return Scala.<Object>seq(List.of(leftKeys, rightKeys, joinType, condition)).iterator();
  }

  @Override
  public String nodeName() {
    return super.nodeName() + (isSkewJoin ? "(skew=true)" : "");
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of(left, right));
  }

  @Override
  protected SparkPlan with(List<SparkPlan> children) {
    return new HashJoinExec(
        leftKeys,
        rightKeys,
        joinType,
        condition,
        children.get(0),
        children.get(1),
        isSkewJoin,
        feedsProjection);
  }

  @Override
  public Seq<Attribute> output() {
    return merge.output();
  }

  @Override
  public Partitioning outputPartitioning() {
    return merge.outputPartitioning();
  }

  @Override
  public Seq<Distribution> requiredChildDistribution() {
    return merge.requiredChildDistribution();
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return counts().byName();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    MergeFallback.Prepared fallback = session.get().withActive(() -> MergeFallback.prepare(merge));
    fallbackPlans.add(fallback.plan());
    var task = new JoinTask(JoinSpec.of(merge, feedsProjection), fallback.serialized(), counts());
    ClassTag<InternalRow> rows = Scala.tag(InternalRow.class);
    return left.execute().zipPartitions(right.execute(), task, rows, rows);
  }

  private synchronized JoinMetrics counts() {
    if (counts == null) {
      counts = JoinMetrics.create(sparkContext());
    }
    return counts;
  }
}
