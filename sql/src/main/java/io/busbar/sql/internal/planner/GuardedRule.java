package io.busbar.sql.internal.planner;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a rewrite unless Busbar must leave the plan alone: if the rules are off, the query is
 * streaming, or the plan has another extension's operators. If the rewrite throws, the query runs
 * with Spark's plan.
 */
final class GuardedRule extends Rule<SparkPlan> {
  private static final Logger LOG = LoggerFactory.getLogger(GuardedRule.class);

  private final SparkSession session;
  private final BiFunction<SparkPlan, QuerySettings, SparkPlan> rewrite;

  GuardedRule(SparkSession session, BiFunction<SparkPlan, QuerySettings, SparkPlan> rewrite) {
    this.session = session;
    this.rewrite = rewrite;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (plan.children().isEmpty()) {
      return plan;
    }
    SqlConfEntries.warnOfTypos(session);
    var settings = new QuerySettings(session.sparkContext(), session.sessionState().conf());
    if (!settings.enabled() || Plans.any(plan, GuardedRule::isStreaming)) {
      return plan;
    }
    settings.check();
    try {
      Optional<String> foreign = ForeignOperators.operatorIn(plan, session);
      if (foreign.isPresent()) {
        warnOfForeignOperator(foreign.get());
        settings.explain("Busbar left the plan alone: it holds " + foreign.get() + ".");
      }
      return foreign.isPresent() ? plan : rewrite.apply(plan, settings);
    } catch (RuntimeException | LinkageError failure) {
      LOG.debug("A rule failed.", failure);
      BusbarDriverPlugin.fallbacksOf(session.sparkContext())
          .warn(LOG, "Busbar leaves a plan to stock Spark, because a rule failed: " + failure);
      return plan;
    }
  }

  private void warnOfForeignOperator(String operator) {
    BusbarDriverPlugin.fallbacksOf(session.sparkContext())
        .warnOnce(LOG, "Busbar's SQL rules step aside for plans that hold " + operator + ".");
  }

  private static boolean isStreaming(SparkPlan node) {
    return node.logicalLink().isDefined() && node.logicalLink().get().isStreaming();
  }
}
