package io.busbar.sql.internal.planner.sort;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.sort.SortOperator;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Replaces Spark's sorts with Busbar's. Both give the same rows in the same order, so it does not
 * matter what reads them.
 */
public final class SortRule {
  private SortRule() {}

  public static SparkPlan apply(SparkPlan plan, QuerySettings settings) {
    SparkPlan node = Plans.mapChildren(plan, child -> apply(child, settings));
    return SortKeys.asReplaceableSort(node).map(sort -> replacement(sort, settings)).orElse(node);
  }

  private static SparkPlan replacement(SortExec sort, QuerySettings settings) {
    return ReplacementExec.of(
        "BusbarSort",
        SortKeys.describe(list(sort.sortOrder()), settings.conf()),
        sort,
        sort.child(),
        new SortOperator.Factory(SortKeys.of(sort, settings.conf()), sort.output().size()),
        true,
        settings);
  }
}
