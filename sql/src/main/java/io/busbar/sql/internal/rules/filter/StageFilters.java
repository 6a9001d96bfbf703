package io.busbar.sql.internal.rules.filter;

import io.busbar.sql.internal.rules.plan.Plans;
import org.apache.spark.sql.execution.SparkPlan;

/** Settles a stage's filters when it is about to run, and their sources have finished. */
public final class StageFilters {
  private StageFilters() {}

  /** Takes out the waits and the filters that came to nothing, and narrows the others' scans. */
  public static SparkPlan settle(SparkPlan node) {
    if (node instanceof AwaitKeysExec wait) {
      return settle(wait.input());
    }
    SparkPlan settled = Plans.mapChildren(node, StageFilters::settle);
    if (!(settled instanceof KeyFilterExec filter)) {
      return settled;
    }
    return filter
        .source()
        .filter()
        .map(keys -> Plans.mapChildren(filter, below -> ScanRange.apply(below, filter.key(), keys)))
        .orElse(filter.child());
  }
}
