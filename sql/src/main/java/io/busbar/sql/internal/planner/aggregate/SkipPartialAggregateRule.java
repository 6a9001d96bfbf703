package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;

/**
 * Wraps each partial hash aggregate that feeds a shuffle in a {@link SkipPartialAggregateExec},
 * where that cannot change the result.
 */
public final class SkipPartialAggregateRule {
  private static final String RETRY_ON_CHECKSUM_MISMATCH =
      "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";

  private final RequirementAnalysis requirements;
  private final SQLConf conf;

  private SkipPartialAggregateRule(RequirementAnalysis requirements, SQLConf conf) {
    this.requirements = requirements;
    this.conf = conf;
  }

  public static SparkPlan apply(SparkPlan plan, RequirementAnalysis requirements, SQLConf conf) {
    return conf.wholeStageEnabled() && Plans.any(plan, HashAggregateExec.class::isInstance)
        ? new SkipPartialAggregateRule(requirements, conf).rewrite(plan, null)
        : plan;
  }

  /**
   * Rewrites a subtree.
   *
   * @param shuffle the shuffle that the node feeds, directly or through Busbar's own nodes; else
   *     null
   */
  private SparkPlan rewrite(SparkPlan node, @Nullable SparkPlan shuffle) {
    boolean passesOn = node instanceof UnaryExec && !(node instanceof SkipPartialAggregateExec);
    SparkPlan below = roleOf(node) == Role.SHUFFLE ? node : passesOn ? shuffle : null;
    SparkPlan changed = Plans.mapChildren(node, child -> rewrite(child, below));
    return shuffle != null
            && roleOf(node) == Role.AGGREGATE
            && node instanceof HashAggregateExec aggregate
            && !requirements.of(node).includes(Level.ORDER)
            && maySkip(aggregate)
            && (!mustSkipTheSameRows(shuffle)
                || Plans.stageNodes(node).allMatch(SkipPartialAggregateRule::keepsOrder))
        ? new SkipPartialAggregateExec(
            shuffle.outputPartitioning().numPartitions(),
            Plans.mapChildren(changed, CountKeysExec::new))
        : changed;
  }

  private boolean maySkip(HashAggregateExec aggregate) {
    List<Expression> key = CountKeysExec.keyOf(aggregate);
    Set<Hazard> hazards = Hazard.of(aggregate);
    return aggregate.requiredChildDistributionExpressions().isEmpty()
        && !key.isEmpty()
        && KeyHash.supports(key)
        && !hazards.contains(Hazard.OPAQUE)
        && !hazards.contains(Hazard.USER_CODE) // It could be called more often than on stock.
        && list(aggregate.aggregateExpressions()).stream()
            .allMatch(SkipPartialAggregateRule::mayBypass)
        && supportsCodegen(aggregate);
  }

  /**
   * The reducer merges each skipped row as a group of its own, in the order of the input. So the
   * function must be associative, which a sum that rounds or may overflow is not.
   */
  private static boolean mayBypass(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    Set<Hazard> hazards = Hazard.of(function);
    boolean isAssociative =
        switch (roleOf(function)) {
          case EXACT_AGGREGATE, ORDERED_FUNCTION -> true;
          case SUM -> Set.of(Hazard.MAY_FAIL).containsAll(hazards);
          default -> false;
        };
    return isAssociative
        && call.mode().equals(Partial$.MODULE$)
        && call.filter().isEmpty()
        && function instanceof DeclarativeAggregate;
  }

  private boolean supportsCodegen(HashAggregateExec aggregate) {
    return aggregate.supportCodegen()
        && !WholeStageCodegenExec.isTooManyFields(conf, aggregate.schema())
        && !WholeStageCodegenExec.isTooManyFields(conf, aggregate.child().schema())
        && list(aggregate.expressions()).stream()
            .noneMatch(root -> Expressions.any(root, CodegenFallback.class::isInstance));
  }

  /**
   * Returns whether every attempt of a task must skip the same rows. Which rows are skipped depends
   * on their order, and that matters in two cases. It decides the shuffle's sizes, by which Spark
   * coalesces partitions. And if Spark compares checksums, it takes a retry with other output for a
   * sign that the query is not deterministic, and may fail it.
   */
  private boolean mustSkipTheSameRows(SparkPlan shuffle) {
    return requirements.of(shuffle).includes(Level.PARTITIONS)
        || (conf.isModifiable(RETRY_ON_CHECKSUM_MISMATCH)
            && Boolean.parseBoolean(conf.getConfString(RETRY_ON_CHECKSUM_MISMATCH).strip()));
  }

  /**
   * Returns whether a node gives a retry its rows in the same order, provided that its inputs do.
   */
  private static boolean keepsOrder(SparkPlan node) {
    if (!Plans.isExchange(node) && !node.children().isEmpty()) {
      return !roleOf(node).isOpaque();
    }
    return Determinism.isOrderedSource(node)
        || roleOf(node) == Role.BROADCAST
        || node instanceof BroadcastQueryStageExec;
  }
}
