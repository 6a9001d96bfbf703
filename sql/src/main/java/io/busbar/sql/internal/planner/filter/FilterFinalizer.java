package io.busbar.sql.internal.planner.filter;

import io.busbar.sql.internal.planner.tree.Plans;
import org.apache.spark.sql.execution.SparkPlan;

/** Settles a stage's filters when it is about to run, and their sources have finished. */
public final class FilterFinalizer {
  private FilterFinalizer() {}

  /** Takes out the waits and the filters that came to nothing, and narrows the others' scans. */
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
