package io.busbar.sql.internal.planner;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.aggregate.SkipPartialAggregateRule;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.RootRequirementStrategy;
import io.busbar.sql.internal.planner.filter.FilterFinalizer;
import io.busbar.sql.internal.planner.filter.JoinPinningStrategy;
import io.busbar.sql.internal.planner.filter.RuntimeFilterPlanner;
import io.busbar.sql.internal.planner.join.HashJoinRule;
import io.busbar.sql.internal.planner.join.SketchKeysExec;
import io.busbar.sql.internal.planner.roundrobin.RoundRobinRule;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** Registers the rules with a session's planner, and fixes the order in which they run. */
public final class PlannerRules implements Consumer<SparkSessionExtensions> {
  @Override
  public void accept(SparkSessionExtensions extensions) {
    SqlConfEntries.register();
    extensions.injectCheckRule(session -> SqlConfEntries::checkKey);
    extensions.injectPlannerStrategy(session -> new RootRequirementStrategy());
    extensions.injectPlannerStrategy(session -> new JoinPinningStrategy());
    extensions.injectQueryStagePrepRule(
        session -> new GuardedRule(session, PlannerRules::rewriteAdaptivePlan));
    extensions.injectColumnar(
        session -> new BeforeCodegen(new GuardedRule(session, PlannerRules::rewriteBeforeCodegen)));
  }

  /**
   * Rewrites a whole plan. Adaptive execution calls this for its initial plan, and again whenever a
   * stage has finished.
   */
  private static SparkPlan rewriteAdaptivePlan(SparkPlan plan, QuerySettings settings) {
    // Spark plans again from the logical plan, but keeps the physical nodes directly above a
    // stage. So the nodes that an earlier pass has added are removed first.
    SparkPlan stripped =
        Plans.without(
            plan,
            node -> node instanceof SketchKeysExec || RuntimeFilterPlanner.isFilterNode(node));
    var requirements = new RequirementAnalysis(stripped);
    if (settings.filters()) {
      requirements =
          requirements.after(RuntimeFilterPlanner.plan(stripped, requirements, settings));
    }
    requirements = skipSortsAndAggregates(requirements, settings);
    SparkPlan changed = requirements.plan();
    return settings.hashJoin() ? HashJoinRule.markAndAddSketches(changed, requirements) : changed;
  }

  /**
   * Rewrites a plan just before it runs. With adaptive execution that is a single stage, whose
   * consumers cannot be seen, so this only completes what {@link #rewriteAdaptivePlan} has
   * prepared. Without, it is the whole plan.
   */
  private static SparkPlan rewriteBeforeCodegen(SparkPlan plan, QuerySettings settings) {
    if (settings.conf().adaptiveExecutionEnabled()
        || Plans.any(plan, QueryStageExec.class::isInstance)) {
      return HashJoinRule.replace(FilterFinalizer.apply(plan));
    }
    RequirementAnalysis requirements =
        skipSortsAndAggregates(new RequirementAnalysis(plan), settings);
    if (settings.hashJoin()) {
      HashJoinRule.mark(requirements.plan(), requirements);
    }
    return HashJoinRule.replace(requirements.plan());
  }

  private static RequirementAnalysis skipSortsAndAggregates(
      RequirementAnalysis before, QuerySettings settings) {
    RequirementAnalysis withoutSorts =
        settings.skipRepartitionSort()
            ? before.after(RoundRobinRule.apply(before.plan(), before))
            : before;
    return settings.skipAggregate()
        ? withoutSorts.after(
            SkipPartialAggregateRule.apply(withoutSorts.plan(), withoutSorts, settings.conf()))
        : withoutSorts;
  }

  /**
   * A columnar rule is the only hook that sees the final plan both with and without adaptive
   * execution.
   */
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
