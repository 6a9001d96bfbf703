package io.busbar.sql.internal.rules;

import io.busbar.sql.internal.rules.aggregate.SkipAggregateRule;
import io.busbar.sql.internal.rules.deal.DealRule;
import io.busbar.sql.internal.rules.filter.FilterPlanner;
import io.busbar.sql.internal.rules.filter.PinnedJoins;
import io.busbar.sql.internal.rules.filter.StageFilters;
import io.busbar.sql.internal.rules.join.HashJoinRule;
import io.busbar.sql.internal.rules.join.SketchKeysExec;
import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.QueryRoots;
import io.busbar.sql.internal.rules.plan.QuerySettings;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** Hooks the rules into a session's planner. */
public final class Rules implements Consumer<SparkSessionExtensions> {
  @Override
  public void accept(SparkSessionExtensions extensions) {
    SessionSettings.register();
    extensions.injectCheckRule(session -> SessionSettings::checkKey);
    extensions.injectPlannerStrategy(session -> new QueryRoots());
    extensions.injectPlannerStrategy(session -> new PinnedJoins());
    extensions.injectQueryStagePrepRule(session -> new Rewrite(session, Rules::adaptivePlan));
    extensions.injectColumnar(
        session -> new BeforeCodegen(new Rewrite(session, Rules::aboutToRun)));
  }

  /** Adaptive execution calls this at first, and again whenever a stage has finished. */
  private static SparkPlan adaptivePlan(SparkPlan plan, QuerySettings settings) {
    // Spark plans again from the logical plan, but keeps the parts that stand right above a stage.
    SparkPlan bare =
        Plans.without(plan, node -> node instanceof SketchKeysExec || FilterPlanner.hasAdded(node));
    var demands = new Demands(bare);
    if (settings.filters()) {
      demands = demands.after(FilterPlanner.plan(bare, demands, settings));
    }
    demands = withoutWastedWork(demands, settings);
    SparkPlan changed = demands.plan();
    return settings.hashJoin() ? HashJoinRule.markAndMeasure(changed, demands) : changed;
  }

  /** Takes one stage, which shows nothing of who reads it, or else a whole plan. */
  private static SparkPlan aboutToRun(SparkPlan plan, QuerySettings settings) {
    if (settings.conf().adaptiveExecutionEnabled()
        || Plans.any(plan, QueryStageExec.class::isInstance)) {
      return HashJoinRule.replace(StageFilters.settle(plan));
    }
    Demands demands = withoutWastedWork(new Demands(plan), settings);
    if (settings.hashJoin()) {
      HashJoinRule.mark(demands.plan(), demands);
    }
    return HashJoinRule.replace(demands.plan());
  }

  private static Demands withoutWastedWork(Demands before, QuerySettings settings) {
    Demands dealt =
        settings.skipRepartitionSort()
            ? before.after(DealRule.apply(before.plan(), before))
            : before;
    return settings.skipAggregate()
        ? dealt.after(SkipAggregateRule.apply(dealt.plan(), dealt, settings.conf()))
        : dealt;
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
