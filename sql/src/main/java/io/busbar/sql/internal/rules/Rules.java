package io.busbar.sql.internal.rules;

import io.busbar.sql.internal.rules.aggregate.SkipAggregateRule;
import io.busbar.sql.internal.rules.deal.DealRule;
import io.busbar.sql.internal.rules.deal.WrittenQueries;
import io.busbar.sql.internal.rules.filter.FilterPlanner;
import io.busbar.sql.internal.rules.filter.StageFilters;
import io.busbar.sql.internal.rules.join.HashJoinRule;
import io.busbar.sql.internal.rules.join.SortsAbove;
import io.busbar.sql.internal.rules.plan.SqlSettings;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;

/** Hooks the rules into a session's planner. */
public final class Rules implements Consumer<SparkSessionExtensions> {
  @Override
  public void accept(SparkSessionExtensions extensions) {
    extensions.injectPlannerStrategy(session -> new SortsAbove());
    extensions.injectPlannerStrategy(session -> new WrittenQueries());
    extensions.injectQueryStagePrepRule(session -> new Rewrite(session, Rules::wholePlan));
    extensions.injectColumnar(session -> new BeforeCodegen(new Rewrite(session, Rules::stage)));
  }

  /** Adaptive execution calls this at first, and again whenever a stage has finished. */
  private static SparkPlan wholePlan(SparkPlan plan, SqlSettings settings) {
    return operators(
        settings.filters() ? FilterPlanner.plan(plan, settings) : plan, settings, false);
  }

  /** Takes a stage that is about to run, or without adaptive execution the whole plan. */
  private static SparkPlan stage(SparkPlan plan, SqlSettings settings) {
    return operators(StageFilters.settle(plan), settings, true);
  }

  private static SparkPlan operators(SparkPlan plan, SqlSettings settings, boolean aboutToRun) {
    SparkPlan dealt = settings.skipRepartitionSort() ? DealRule.apply(plan) : plan;
    SparkPlan joined = settings.hashJoin() ? HashJoinRule.apply(dealt, aboutToRun) : dealt;
    return settings.skipAggregate() ? SkipAggregateRule.apply(joined, settings.conf()) : joined;
  }

  /** The one hook that sees the final plan both with adaptive execution and without. */
  private static final class BeforeCodegen extends ColumnarRule {
    private final Rule<SparkPlan> rule;

    BeforeCodegen(Rule<SparkPlan> rule) {
      this.rule = rule;
    }

    @Override
    public Rule<SparkPlan> postColumnarTransitions() {
      return rule;
    }
  }
}
