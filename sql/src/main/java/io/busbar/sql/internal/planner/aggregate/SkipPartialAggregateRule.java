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
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Finds the partial operators that rows may go around on their way to a shuffle, without a change
 * in the result. It wraps each such hash aggregate in a {@link SkipPartialAggregateExec}. The
 * sort-based aggregates and the limits on a rank get a tag, by which their replacements know.
 */
public final class SkipPartialAggregateRule {
  private static final String RETRY_ON_CHECKSUM_MISMATCH =
      "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";

  private static final TreeNodeTag<Integer> BYPASS_REDUCERS =
      new TreeNodeTag<>("busbar.bypassReducers");

  private final RequirementAnalysis requirements;
  private final SQLConf conf;

  private SkipPartialAggregateRule(RequirementAnalysis requirements, SQLConf conf) {
    this.requirements = requirements;
    this.conf = conf;
  }

  public static SparkPlan apply(SparkPlan plan, RequirementAnalysis requirements, SQLConf conf) {
    return new SkipPartialAggregateRule(requirements, conf).rewrite(plan, null);
  }

  /**
   * Returns the partitions of the shuffle to which rows may go around an operator, or 0 if none
   * may.
   */
  static int bypassReducers(SparkPlan node) {
    Option<Integer> reducers = node.getTagValue(BYPASS_REDUCERS);
    return reducers.isDefined() ? reducers.get() : 0;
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
    if (shuffle == null
        || !maySkip(node)
        || (mustSkipTheSameRows(shuffle)
            && !Plans.stageNodes(node).allMatch(SkipPartialAggregateRule::keepsOrder))) {
      return changed;
    }
    int reducers = shuffle.outputPartitioning().numPartitions();
    if (node instanceof HashAggregateExec) {
      return new SkipPartialAggregateExec(reducers, Plans.mapChildren(changed, CountKeysExec::new));
    }
    changed.setTagValue(BYPASS_REDUCERS, reducers);
    return changed;
  }

  /**
   * Where the reducer sorts its rows, their order in the shuffle cannot be observed, but their size
   * can.
   */
  private boolean maySkip(SparkPlan node) {
    if (roleOf(node) == Role.WINDOW && node instanceof WindowGroupLimitExec limit) {
      return limit.mode().equals(org.apache.spark.sql.execution.window.Partial$.MODULE$)
          && !requirements.of(node).includes(Level.PARTITIONS);
    } else if (roleOf(node) != Role.AGGREGATE) {
      return false;
    } else if (node instanceof HashAggregateExec aggregate) {
      return !requirements.of(node).includes(Level.ORDER)
          && isAssociative(aggregate)
          && supportsCodegen(aggregate);
    }
    return node instanceof SortAggregateExec aggregate
        && !list(aggregate.aggregateBufferAttributes()).stream()
            .map(Expression::dataType)
            .allMatch(UnsafeRow::isMutable)
        && !requirements.of(node).includes(Level.PARTITIONS)
        && isAssociative(aggregate);
  }

  private static boolean isAssociative(BaseAggregateExec aggregate) {
    List<Expression> key = CountKeysExec.keyOf(aggregate);
    Set<Hazard> hazards = Hazard.of((SparkPlan) aggregate);
    return aggregate.requiredChildDistributionExpressions().isEmpty()
        && !key.isEmpty()
        && KeyHash.supports(key)
        && !hazards.contains(Hazard.OPAQUE)
        && !hazards.contains(Hazard.USER_CODE) // It could be called more often than on stock.
        && list(aggregate.aggregateExpressions()).stream()
            .allMatch(SkipPartialAggregateRule::mayBypass);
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
          case EXACT_AGGREGATE -> true;
          // Spark does not compute the argument of a first for the later rows of a group.
          case ORDERED_FUNCTION -> !hazards.contains(Hazard.MAY_FAIL);
          case SUM -> Set.of(Hazard.MAY_FAIL).containsAll(hazards);
          default -> false;
        };
    return isAssociative
        && call.mode().equals(Partial$.MODULE$)
        && call.filter().isEmpty()
        && function instanceof DeclarativeAggregate;
  }

  private boolean supportsCodegen(HashAggregateExec aggregate) {
    return conf.wholeStageEnabled()
        && aggregate.supportCodegen()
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
