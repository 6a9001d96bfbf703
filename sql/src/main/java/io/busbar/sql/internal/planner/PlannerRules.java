package io.busbar.sql.internal.planner;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.SqlSettings;
import io.busbar.sql.internal.planner.aggregate.AggregateRule;
import io.busbar.sql.internal.planner.aggregate.DecimalRule;
import io.busbar.sql.internal.planner.aggregate.SkipPartialAggregateRule;
import io.busbar.sql.internal.planner.aggregate.TopRowsRule;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.FreeOrder;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.RootRequirementStrategy;
import io.busbar.sql.internal.planner.broadcast.BroadcastChoice;
import io.busbar.sql.internal.planner.broadcast.BroadcastChoiceStrategy;
import io.busbar.sql.internal.planner.broadcast.BroadcastRule;
import io.busbar.sql.internal.planner.filter.FilterFinalizer;
import io.busbar.sql.internal.planner.filter.JoinPinningStrategy;
import io.busbar.sql.internal.planner.filter.RuntimeFilterPlanner;
import io.busbar.sql.internal.planner.join.HashJoinExec;
import io.busbar.sql.internal.planner.join.HashJoinRule;
import io.busbar.sql.internal.planner.join.SketchKeysExec;
import io.busbar.sql.internal.planner.partition.PartitionAtATimeRule;
import io.busbar.sql.internal.planner.partition.PartitionCountRule;
import io.busbar.sql.internal.planner.partition.RangeSampleRule;
import io.busbar.sql.internal.planner.partition.TaskMemoryRule;
import io.busbar.sql.internal.planner.roundrobin.RoundRobinRule;
import io.busbar.sql.internal.planner.skew.SkewRule;
import io.busbar.sql.internal.planner.sort.SortRule;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.planner.window.WindowRule;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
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
    extensions.injectPlannerStrategy(session -> new BroadcastChoiceStrategy());
    extensions.injectQueryPostPlannerStrategyRule(session -> ruleOf(FreeLayout::countRequests));
    extensions.injectQueryStagePrepRule(
        session -> new GuardedRule(session, PlannerRules::rewriteAdaptivePlan));
    extensions.injectColumnar(
        session -> {
          var guarded = new GuardedRule(session, PlannerRules::rewriteBeforeCodegen);
          return new BeforeCodegen(ruleOf(plan -> BroadcastRule.addLoads(guarded.apply(plan))));
        });
  }

  private static Rule<SparkPlan> ruleOf(UnaryOperator<SparkPlan> rewrite) {
    return new Rule<>() {
      @Override
      public SparkPlan apply(SparkPlan plan) {
        return rewrite.apply(plan);
      }
    };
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
    FreeLayout.mark(requirements);
    if (settings.isOn(SqlSettings.PARTITION_COUNT)) {
      requirements = requirements.after(PartitionCountRule.apply(stripped, settings));
    }
    requirements =
        requirements.after(
            RuntimeFilterPlanner.plan(
                requirements, whole -> BroadcastChoice.waitsOf(whole, settings), settings));
    requirements = skipSortsAndAggregates(requirements, settings);
    FreeOrder.mark(requirements);
    SparkPlan changed = requirements.plan();
    if (settings.isOn(SqlSettings.BROADCAST)) {
      BroadcastRule.mark(changed, settings);
    }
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
      SparkPlan stage = HashJoinRule.replace(chooseTasks(FilterFinalizer.apply(plan), settings));
      if (settings.isOn(SqlSettings.PARTITION_AT_A_TIME)) {
        stage = PartitionAtATimeRule.apply(stage, HashJoinExec.class::isInstance, settings);
      }
      stage = BroadcastRule.replaceExchange(replaceOperators(stage, settings), settings);
      StageNotes.write(stage, settings);
      return settings.isOn(SqlSettings.RANGE_SAMPLE)
          ? RangeSampleRule.apply(stage, settings)
          : stage;
    }
    RequirementAnalysis requirements =
        skipSortsAndAggregates(new RequirementAnalysis(plan), settings);
    if (settings.hashJoin()) {
      HashJoinRule.mark(requirements.plan(), requirements);
    }
    FreeOrder.mark(requirements);
    return replaceOperators(HashJoinRule.replace(requirements.plan()), settings);
  }

  /** Decides which rows each task of a stage gets, by the measured sizes of its inputs. */
  private static SparkPlan chooseTasks(SparkPlan before, QuerySettings settings) {
    SparkPlan stage = BroadcastRule.shuffleLargest(before, settings);
    stage = settings.isOn(SqlSettings.SKEW) ? SkewRule.apply(stage, settings) : stage;
    return settings.isOn(SqlSettings.PARTITION_COUNT)
        ? TaskMemoryRule.apply(stage, settings)
        : stage;
  }

  /**
   * The sorts come last, since the other rules replace some of them together with their consumers.
   */
  private static SparkPlan replaceOperators(SparkPlan before, QuerySettings settings) {
    SparkPlan plan = settings.isOn(SqlSettings.DECIMALS) ? DecimalRule.apply(before) : before;
    if (settings.hasMostMemoryOffHeap()) {
      return plan;
    }
    plan = settings.isOn(SqlSettings.AGGREGATE) ? AggregateRule.apply(plan, settings) : plan;
    plan = settings.isOn(SqlSettings.TOP_ROWS) ? TopRowsRule.apply(plan, settings) : plan;
    plan = settings.isOn(SqlSettings.WINDOW) ? WindowRule.apply(plan, settings) : plan;
    return settings.isOn(SqlSettings.SORT) ? SortRule.apply(plan, settings) : plan;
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
