package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.compat.RowFilter;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;

/** Finds the nodes that are likely to drop rows. */
public final class Selectivity {
  private Selectivity() {}

  /**
   * Returns whether a node is a runtime filter, or has a predicate other than {@code IS NOT NULL}.
   */
  public static boolean isSelective(SparkPlan node) {
    if (node instanceof FileSourceScanExec scan) {
      return list(scan.partitionFilters()).stream().anyMatch(Selectivity::isSelective);
    }
    return node instanceof RowFilter
        || (node instanceof FilterExec filter && isSelective(filter.condition()));
  }

  private static boolean isSelective(Expression condition) {
    return condition instanceof And both
        ? isSelective(both.left()) || isSelective(both.right())
        : !(condition instanceof IsNotNull);
  }
}
