package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.aggregate.HashAggregator;
import io.busbar.sql.internal.aggregate.ObjectAggregator;
import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.sort.SortKey;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.UserDefinedType;

/** Replaces the aggregates that Spark computes by sorting. */
public final class AggregateRule {
  private static final String NAME = "BusbarAggregate";

  private final QuerySettings settings;

  private AggregateRule(QuerySettings settings) {
    this.settings = settings;
  }

  public static SparkPlan apply(SparkPlan plan, QuerySettings settings) {
    return new AggregateRule(settings).rewrite(plan, false);
  }

  /**
   * {@code isReadWhole} says that a shuffle reads all of the node's rows, so that no limit can stop
   * it early.
   */
  private SparkPlan rewrite(SparkPlan node, boolean isReadWhole) {
    boolean readsWhole =
        roleOf(node) == Role.SHUFFLE
            || (isReadWhole && (node instanceof ProjectExec || node instanceof UnaryExec));
    return Plans.mapChildren(
        replace(node, isReadWhole).orElse(node), child -> rewrite(child, readsWhole));
  }

  private Optional<SparkPlan> replace(SparkPlan node, boolean isReadWhole) {
    if (roleOf(node) != Role.AGGREGATE
        || !(node instanceof BaseAggregateExec aggregate)
        || !isKnown(aggregate)) {
      return Optional.empty();
    } else if (node instanceof SortAggregateExec sorted) {
      return replaceSortAggregate(sorted, isReadWhole);
    } else if (node instanceof ObjectHashAggregateExec objects) {
      return Optional.of(replaceObjectAggregate(objects));
    }
    return Optional.empty();
  }

  private static boolean isKnown(BaseAggregateExec aggregate) {
    SparkPlan node = (SparkPlan) aggregate;
    return !aggregate.groupingExpressions().isEmpty()
        && ReplacementExec.canReplace(node)
        && list(aggregate.groupingExpressions()).stream()
            .allMatch(key -> isGroupedByOrder(((Expression) key).dataType()))
        && Collections.disjoint(Hazard.of(node), Set.of(Hazard.OPAQUE, Hazard.USER_CODE));
  }

  /** Spark normalizes the zeros and NaNs in a key, but not inside a user-defined type. */
  private static boolean isGroupedByOrder(DataType type) {
    return NormalizedKey.supports(type)
        && !type.existsRecursively(UserDefinedType.class::isInstance);
  }

  private Optional<SparkPlan> replaceSortAggregate(
      SortAggregateExec aggregate, boolean isReadWhole) {
    return SortKeys.asReplaceableSort(aggregate.child())
        .filter(
            sort ->
                sort.sortOrder().size() == aggregate.groupingExpressions().size() && !sort.global())
        .filter(sort -> AggregateStates.supports(aggregate))
        .map(sort -> replacement(aggregate, sort, isReadWhole));
  }

  private SparkPlan replacement(SortAggregateExec aggregate, SortExec sort, boolean isReadWhole) {
    Set<Hazard> hazards = Hazard.of(aggregate);
    boolean displaces =
        SortKeys.of(sort, settings.conf()).nullsDisplace()
            && !Set.of(Hazard.MAY_FAIL).containsAll(hazards);
    // Spark computes a group when it is read, so it raises no error for the groups beyond a limit.
    boolean sortsOnly = displaces || (hazards.contains(Hazard.MAY_FAIL) && !isReadWhole);
    int reducers = sortsOnly ? 0 : SkipPartialAggregateRule.bypassReducers(aggregate);
    SortAggregateExec actual = reducers > 0 ? overStates(aggregate, sort.child()) : aggregate;
    var actualSort = (SortExec) actual.child();
    SortKey key = SortKeys.of(list(actualSort.sortOrder()), list(actualSort.output()), displaces);
    var operator =
        new AggregateStates(actual, list(actual.inputAttributes()))
            .aggregator(
                key,
                sortsOnly ? HashAggregator.Mode.SORT_ONLY : HashAggregator.Mode.ORDERED,
                reducers);
    return ReplacementExec.of(
        NAME, describe(actual), actual, actualSort.child(), operator, reducers == 0, settings);
  }

  /**
   * Splits an associative partial aggregate into a projection that makes a state of each row, and
   * an aggregate that merges those. The projection is compiled together with the scan, so a row
   * that goes around the aggregate is written only once.
   */
  private static SortAggregateExec overStates(SortAggregateExec partial, SparkPlan input) {
    var states =
        new ProjectExec(
            seq(new AggregateStates(partial, list(input.output())).firstState()), input);
    List<Attribute> keys = list(states.output()).subList(0, partial.groupingExpressions().size());
    var merging =
        new SortAggregateExec(
            partial.requiredChildDistributionExpressions(),
            partial.isStreaming(),
            partial.numShufflePartitions(),
            seq(keys),
            seq(
                list(partial.aggregateExpressions()).stream()
                    .map(SparkAggregateFunctions::merging)
                    .toList()),
            partial.aggregateAttributes(),
            keys.size(),
            partial.resultExpressions(),
            new SortExec(seq(SortKeys.ascending(keys)), false, states, 0));
    merging.copyTagsFrom(partial);
    return merging;
  }

  private SparkPlan replaceObjectAggregate(ObjectHashAggregateExec aggregate) {
    List<Attribute> keyColumns =
        list(aggregate.groupingExpressions()).stream().map(NamedExpression::toAttribute).toList();
    List<SortOrder> orders = SortKeys.ascending(keyColumns);
    var operator =
        new ObjectAggregator.Factory(
            SortKeys.of(orders, keyColumns, SortKeys.isRadixSorted(orders)),
            aggregate.child().output().size(),
            SparkAggregateFunctions.of(aggregate),
            settings.conf().objectAggSortBasedFallbackThreshold());
    return ReplacementExec.of(
        NAME, describe(aggregate), aggregate, aggregate.child(), operator, true, settings);
  }

  private String describe(BaseAggregateExec aggregate) {
    return "keys="
        + SortKeys.describe(list(aggregate.groupingExpressions()), settings.conf())
        + ", functions="
        + SortKeys.describe(list(aggregate.aggregateExpressions()), settings.conf());
  }
}
