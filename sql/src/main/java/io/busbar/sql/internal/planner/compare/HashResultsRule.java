package io.busbar.sql.internal.planner.compare;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.CommandResultExec;
import org.apache.spark.sql.execution.DeserializeToObjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.command.DataWritingCommandExec;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;
import org.apache.spark.sql.execution.datasources.WriteFilesExec;
import org.apache.spark.sql.execution.datasources.v2.V2CommandExec;
import org.apache.spark.sql.execution.exchange.Exchange;

/**
 * Adds a {@link HashRowsExec} where rows leave a plan. It runs on the final plan, so it affects
 * none of the planner's other decisions.
 */
final class HashResultsRule extends ColumnarRule {
  @Override
  public Rule<SparkPlan> postColumnarTransitions() {
    return new Rule<>() {
      @Override
      public SparkPlan apply(SparkPlan root) {
        return hashed(root);
      }
    };
  }

  private static SparkPlan hashed(SparkPlan root) {
    if (root instanceof DataWritingCommandExec
        || root instanceof WriteFilesExec
        || root instanceof V2CommandExec
        || root instanceof DeserializeToObjectExec) {
      return root.withNewChildren(
          seq(list(root.children()).stream().map(HashResultsRule::hashed).toList()));
    }
    boolean isNoResult =
        root instanceof Exchange
            || root instanceof BroadcastQueryStageExec
            || root instanceof AdaptiveSparkPlanExec
            || root instanceof ExecutedCommandExec
            || root instanceof CommandResultExec
            || root instanceof HashRowsExec
            || root.supportsColumnar();
    return isNoResult ? root : new HashRowsExec(root);
  }
}
