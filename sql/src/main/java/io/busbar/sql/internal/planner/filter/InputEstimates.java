package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.tree.Plans;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** What can be told of a part of the plan before it has run. It only decides who waits for whom. */
final class InputEstimates {
  /** Spark gives a relation of unknown size the largest size there is. */
  private static final double UNKNOWN_BYTES = 1L << 50;

  private final IdentityHashMap<SparkPlan, Double> bytes = new IdentityHashMap<>();

  /** Returns the bytes that a node's scans and finished stages give it. */
  double inputBytes(SparkPlan node) {
    Double known = bytes.get(node);
    if (known == null) {
      List<SparkPlan> inputs = Plans.inputs(node);
      if (node instanceof QueryStageExec stage && stage.isMaterialized()) {
        known = stage.getRuntimeStatistics().sizeInBytes().doubleValue();
      } else if (inputs.isEmpty()) {
        known =
            node.logicalLink().isEmpty()
                ? 0
                : node.logicalLink().get().stats().sizeInBytes().doubleValue();
      } else {
        known = inputs.stream().mapToDouble(this::inputBytes).sum();
      }
      known = known < UNKNOWN_BYTES ? known : 0;
      bytes.put(node, known);
    }
    return known;
  }

  /** Returns whether a node has a predicate that says more than that a column is not null. */
  static boolean isSelective(SparkPlan node) {
    if (node instanceof FileSourceScanExec scan) {
      return list(scan.partitionFilters()).stream().anyMatch(InputEstimates::isSelective);
    }
    return node instanceof RuntimeFilterExec
        || (node instanceof FilterExec filter && isSelective(filter.condition()));
  }

  private static boolean isSelective(Expression condition) {
    return condition instanceof And both
        ? isSelective(both.left()) || isSelective(both.right())
        : !(condition instanceof IsNotNull);
  }
}
