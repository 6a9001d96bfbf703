package io.busbar.sql.internal.rules;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.QuerySettings;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a change to the plans that Busbar may change. A change that fails leaves Spark's plan.
 */
final class Rewrite extends Rule<SparkPlan> {
  private static final Logger LOG = LoggerFactory.getLogger(Rewrite.class);

  private final SparkSession session;
  private final BiFunction<SparkPlan, QuerySettings, SparkPlan> change;

  Rewrite(SparkSession session, BiFunction<SparkPlan, QuerySettings, SparkPlan> change) {
    this.session = session;
    this.change = change;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (plan.children().isEmpty()) {
      return plan;
    }
    SessionSettings.warnOfTypos(session);
    var settings = new QuerySettings(session.sparkContext(), session.sessionState().conf());
    if (!settings.enabled() || Plans.any(plan, Rewrite::isStreaming)) {
      return plan;
    }
    settings.check();
    try {
      Optional<String> foreign = OtherEngines.operatorIn(plan, session);
      foreign.ifPresent(this::stepAsideFor);
      return foreign.isPresent() ? plan : change.apply(plan, settings);
    } catch (RuntimeException | LinkageError failure) {
      LOG.debug("A rule failed.", failure);
      BusbarDriverPlugin.fallbacksOf(session.sparkContext())
          .warn(LOG, "Busbar leaves a plan to stock Spark, because a rule failed: " + failure);
      return plan;
    }
  }

  private void stepAsideFor(String operator) {
    BusbarDriverPlugin.fallbacksOf(session.sparkContext())
        .warnOnce(LOG, "Busbar's SQL rules step aside for plans that hold " + operator + ".");
  }

  private static boolean isStreaming(SparkPlan node) {
    return node.logicalLink().isDefined() && node.logicalLink().get().isStreaming();
  }
}
