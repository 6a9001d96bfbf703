package io.busbar.sql.internal.rules.deal;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Passage;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Shuffles;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.command.DataWritingCommandExec;
import org.apache.spark.sql.execution.datasources.WriteFilesExec;
import org.apache.spark.sql.execution.datasources.v2.V2TableWriteExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.python.EvalPythonExec;

/**
 * Takes the sort out of a round-robin exchange. Spark sorts so that a retried task deals each row
 * to the same partition, but rows that come straight from files have one order in any case.
 */
public final class DealRule {
  /** Bounds the search that {@link NextPartition} makes in each task. */
  private static final int MAX_PARTITIONS = 1 << 15;

  /** These give their rows in one order if their inputs do. */
  private static final List<Class<?>> REPEATING =
      List.of(
          FileSourceScanExec.class,
          RangeExec.class,
          ColumnarToRowExec.class,
          ProjectExec.class,
          FilterExec.class,
          GenerateExec.class,
          UnionExec.class);

  /** These compute the same, whichever rows share a partition. */
  private static final List<Class<?>> INDIFFERENT =
      List.of(
          ProjectExec.class,
          FilterExec.class,
          GenerateExec.class,
          ExpandExec.class,
          EvalPythonExec.class,
          BroadcastHashJoinExec.class,
          BaseAggregateExec.class,
          SortExec.class,
          WriteFilesExec.class,
          Passage.class);

  private DealRule() {}

  public static SparkPlan apply(SparkPlan plan) {
    return rewrite(plan, WrittenQueries.has(plan));
  }

  /**
   * @param isFree whether the node's rows may be in other partitions than on stock. The caller of a
   *     query can tell: it may cache the rows, and split them by a seed.
   */
  private static SparkPlan rewrite(SparkPlan node, boolean isFree) {
    if (isFree
        && node instanceof ShuffleExchangeExec exchange
        && exchange.outputPartitioning() instanceof RoundRobinPartitioning turns
        && turns.numPartitions() > 1
        && turns.numPartitions() <= MAX_PARTITIONS
        && !Plans.any(exchange.child(), input -> !Plans.isOneOf(input, REPEATING))) {
      int count = turns.numPartitions();
      return Shuffles.like(
          exchange,
          new DealExec(exchange.child()),
          new HashPartitioning(seq(List.of(new NextPartition(count))), count));
    }
    boolean freesChildren = forgetsPartitions(node) || (isFree && Plans.isOneOf(node, INDIFFERENT));
    return Plans.mapChildren(node, child -> rewrite(child, freesChildren));
  }

  private static boolean forgetsPartitions(SparkPlan node) {
    if (node instanceof ShuffleExchangeExec exchange) {
      Partitioning target = exchange.outputPartitioning();
      return (target instanceof HashPartitioning || target instanceof SinglePartition$)
          && Plans.isDeterministic(exchange);
    }
    return node instanceof DataWritingCommandExec || node instanceof V2TableWriteExec;
  }
}
