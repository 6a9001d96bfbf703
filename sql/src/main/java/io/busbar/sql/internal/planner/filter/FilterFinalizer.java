package io.busbar.sql.internal.planner.filter;

import io.busbar.sql.internal.planner.tree.Plans;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Completes a stage's runtime filters when the stage is about to run, and so their sources have
 * finished.
 */
public final class FilterFinalizer {
  private FilterFinalizer() {}

  /**
   * Removes the waits, and the filters that could not be built. Pushes the ranges of the other
   * filters into their scans.
   */
  public static SparkPlan apply(SparkPlan node) {
    if (node instanceof AwaitKeysExec wait) {
      return apply(wait.input());
    }
    SparkPlan rewritten = Plans.mapChildren(node, FilterFinalizer::apply);
    if (!(rewritten instanceof RuntimeFilterExec filter)) {
      return rewritten;
    }
    return filter
        .source()
        .summary()
        .map(
            keys ->
                Plans.mapChildren(
                    filter, below -> ParquetRangePushdown.apply(below, filter.key(), keys)))
        .orElse(filter.child());
  }
}
