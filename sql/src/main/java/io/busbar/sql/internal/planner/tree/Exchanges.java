package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.SqlShims;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.AllTuples$;
import org.apache.spark.sql.catalyst.plans.physical.BroadcastDistribution;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.UnspecifiedDistribution$;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.immutable.Seq;

/** Adds shuffles to a stage that is about to run. Spark's scheduler runs them as further stages. */
public final class Exchanges {
  private Exchanges() {}

  /** Returns whether an operator needs the rows of a key, or all rows, in one task. */
  public static boolean needsShuffle(SparkPlan node) {
    return list(node.requiredChildDistribution()).stream().anyMatch(Exchanges::needsShuffle);
  }

  /** Returns an operator over other inputs, each behind the shuffle and the sort that it needs. */
  public static SparkPlan overShuffled(SparkPlan node, List<SparkPlan> inputs, int partitions) {
    List<SparkPlan> children = new ArrayList<>();
    for (SparkPlan input : inputs) {
      Distribution needed = node.requiredChildDistribution().apply(children.size());
      Seq<SortOrder> order = node.requiredChildOrdering().apply(children.size());
      SparkPlan child = input;
      if (needsShuffle(needed)) {
        int count = needed.equals(AllTuples$.MODULE$) ? 1 : partitions;
        child = SqlShims.newExchange(input, needed.createPartitioning(count));
      }
      children.add(order.isEmpty() ? child : new SortExec(order, false, child, 0));
    }
    return Plans.withChildren(node, children);
  }

  private static boolean needsShuffle(Distribution needed) {
    return !(needed.equals(UnspecifiedDistribution$.MODULE$)
        || needed instanceof BroadcastDistribution);
  }

  /**
   * Finds an integer that hashes to each partition, by trying 1, 2, 3 and so on. That takes about n
   * ln n steps.
   */
  public static int[] keyOfEach(int partitions) {
    Expression partitionOf =
        new HashPartitioning(
                seq(List.of(new BoundReference(0, DataTypes.IntegerType, false))), partitions)
            .partitionIdExpression();
    var row = new GenericInternalRow(1);
    int[] keys = new int[partitions];
    for (int key = 1, found = 0; found < partitions; key++) {
      row.setInt(0, key);
      int partition = (Integer) partitionOf.eval(row);
      if (keys[partition] == 0) {
        keys[partition] = key;
        found++;
      }
    }
    return keys;
  }
}
