package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.join.HashJoinFunction;
import io.busbar.sql.internal.join.JoinMetrics;
import io.busbar.sql.internal.planner.compat.BusbarExec;
import java.util.List;
import java.util.Map;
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
import org.apache.spark.sql.execution.metric.SQLMetrics;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;

/**
 * A shuffled join that sorts nothing if one side of a partition fits in the task's memory. {@link
 * HashJoinFunction} does the work in each task.
 */
public final class HashJoinExec extends BusbarExec {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> leftKeys;
  private final Seq<Expression> rightKeys;
  private final JoinType joinType;
  private final Option<Expression> condition;
  private final SparkPlan left;
  private final SparkPlan right;
  private final boolean isSkewJoin;
  private final boolean feedsProjection;

  /**
   * The equivalent sort-merge join. It supplies the output's columns, its partitioning, the
   * required distribution and the fallback.
   */
  private final SortMergeJoinExec sortMergeJoin;

  /**
   * Spark's operators take the active session of the thread that creates them. The fallback's are
   * created later, on a thread that may have none.
   */
  private final transient Option<SparkSession> session = SparkSession.getActiveSession();

  /** Keeps the fallbacks' metrics alive, since Spark holds accumulators only weakly. */
  private final transient List<SparkPlan> fallbackPlans = new CopyOnWriteArrayList<>();

  /**
   * The arguments are those of {@link SortMergeJoinExec}, and one more.
   *
   * @param feedsProjection whether the parent accepts any {@code InternalRow}, and not only an
   *     {@code UnsafeRow}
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
    sortMergeJoin =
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

  public SortMergeJoinExec asSortMergeJoin() {
    return sortMergeJoin;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(
        leftKeys, rightKeys, joinType, condition, left, right, isSkewJoin, feedsProjection);
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(leftKeys, rightKeys, joinType, condition);
  }

  @Override
  public String nodeName() {
    return "BusbarHashJoin" + (isSkewJoin ? "(skew=true)" : "");
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of(left, right));
  }

  @Override
  protected SparkPlan withChildren(List<SparkPlan> children) {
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
    return sortMergeJoin.output();
  }

  @Override
  public Partitioning outputPartitioning() {
    return sortMergeJoin.outputPartitioning();
  }

  @Override
  public Seq<Distribution> requiredChildDistribution() {
    return sortMergeJoin.requiredChildDistribution();
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return Map.of(
        "numOutputRows",
        counter("number of output rows"),
        "rowsNotSorted",
        counter("rows not sorted"),
        "peakMemory",
        SQLMetrics.createSizeMetric(sparkContext(), "peak memory", -1),
        "mergedPartitions",
        counter("partitions too large to hash"));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    SortMergeFallback.Prepared prepared =
        session.get().withActive(() -> SortMergeFallback.prepare(sortMergeJoin));
    fallbackPlans.add(prepared.plan());
    var metrics =
        new JoinMetrics(
            longMetric("numOutputRows"),
            longMetric("rowsNotSorted"),
            longMetric("peakMemory"),
            longMetric("mergedPartitions"));
    var join =
        new HashJoinFunction(
            JoinSpecs.of(sortMergeJoin, feedsProjection), prepared.fallback(), metrics);
    ClassTag<InternalRow> rows = classTag(InternalRow.class);
    return left.execute().zipPartitions(right.execute(), join, rows, rows);
  }
}
