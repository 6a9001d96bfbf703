package io.busbar.sql.internal.rules.aggregate;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Passage;
import io.busbar.sql.internal.rules.plan.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;

/** Lets rows pass by each partial aggregate until their keys begin to repeat. */
public final class SkipAggregateRule {
  private static final String RETRY_ON_OTHER_ROWS =
      "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";

  private SkipAggregateRule() {}

  public static SparkPlan apply(SparkPlan plan, SQLConf conf) {
    return conf.wholeStageEnabled() ? rewrite(plan, false, conf) : plan;
  }

  private static SparkPlan rewrite(SparkPlan node, boolean feedsShuffle, SQLConf conf) {
    boolean childFeedsShuffle =
        node instanceof ShuffleExchangeExec
            || (feedsShuffle && node instanceof Passage && !(node instanceof SkipAggregateExec));
    SparkPlan changed = Plans.mapChildren(node, child -> rewrite(child, childFeedsShuffle, conf));
    return feedsShuffle
            && changed instanceof HashAggregateExec aggregate
            && maySkip(aggregate, conf)
        ? new SkipAggregateExec(Plans.mapChildren(aggregate, CountKeysExec::new))
        : changed;
  }

  private static boolean maySkip(HashAggregateExec aggregate, SQLConf conf) {
    List<Expression> key = CountKeysExec.keyOf(aggregate);
    return aggregate.requiredChildDistributionExpressions().isEmpty()
        && !key.isEmpty()
        && KeyCodes.supports(key)
        && list(aggregate.aggregateExpressions()).stream().allMatch(SkipAggregateRule::maySplit)
        && Plans.isDeterministic(aggregate)
        && isGenerated(aggregate, conf)
        && (!retriesOnOtherRows(conf)
            || Plans.stageInputs(aggregate).allMatch(SkipAggregateRule::repeatsItsOrder));
  }

  /** A floating-point sum depends on which rows are added first, and queries compare such sums. */
  private static boolean maySplit(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return call.mode().equals(Partial$.MODULE$)
        && call.filter().isEmpty()
        && function instanceof DeclarativeAggregate
        && (function instanceof Min
            || function instanceof Max
            || list(function.aggBufferAttributes()).stream()
                .map(Expression::dataType)
                .noneMatch(type -> type instanceof DoubleType || type instanceof FloatType));
  }

  private static boolean isGenerated(HashAggregateExec aggregate, SQLConf conf) {
    return aggregate.supportCodegen()
        && !WholeStageCodegenExec.isTooManyFields(conf, aggregate.schema())
        && !WholeStageCodegenExec.isTooManyFields(conf, aggregate.child().schema())
        && list(aggregate.expressions()).stream()
            .noneMatch(root -> Expressions.any(root, CodegenFallback.class::isInstance));
  }

  /**
   * Which rows pass depends on their order. Spark would take a retry that passes others for a sign
   * that the query is not deterministic, and may then fail it.
   */
  private static boolean retriesOnOtherRows(SQLConf conf) {
    return conf.isModifiable(RETRY_ON_OTHER_ROWS)
        && Boolean.parseBoolean(conf.getConfString(RETRY_ON_OTHER_ROWS).strip());
  }

  private static boolean repeatsItsOrder(SparkPlan input) {
    return Plans.isOrderedScan(input)
        || input instanceof BroadcastExchangeExec
        || input instanceof BroadcastQueryStageExec;
  }
}
