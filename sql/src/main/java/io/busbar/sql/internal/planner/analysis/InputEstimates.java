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

/**
 * Estimates the size and the selectivity of parts of a plan before they have run. The estimates
 * decide which filters are worth having, and never affect the result.
 */
final class InputEstimates {

  /**
   * Spark gives a relation of unknown size the largest possible size. Anything from this size up
   * counts as 0.
   */
  private static final double UNKNOWN_BYTES = 1L << 50;

  private final IdentityHashMap<SparkPlan, Double> bytes = new IdentityHashMap<>();

  /** Returns the total bytes of the scans and finished stages below a node. */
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

  /**
   * Returns whether a node is a runtime filter, or has a predicate other than {@code IS NOT NULL}.
   */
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
