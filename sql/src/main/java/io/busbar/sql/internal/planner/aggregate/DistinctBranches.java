package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.aggregate.DistinctAggregator;
import io.busbar.sql.internal.aggregate.HashAggregator;
import io.busbar.sql.internal.planner.analysis.DistinctRewrite;
import io.busbar.sql.internal.planner.compat.ScalaConversions;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Projections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;

/**
 * Splits the partial aggregate of a query with several distinct aggregates by the projections of
 * the {@code Expand} below it. Each projection has its own constant in the grouping key {@code
 * gid}, so no two share a group.
 */
final class DistinctBranches {
  /** A null leaves the buffers of these functions as they are. */
  private static final Set<Class<?>> IGNORE_NULLS =
      Set.of(Sum.class, Average.class, Count.class, Min.class, Max.class, WideDecimalSum.class);

  private DistinctBranches() {}

  /** Returns nothing for another kind of {@code Expand}, such as that of a rollup. */
  static Optional<List<DistinctAggregator.Branch>> of(
      HashAggregateExec aggregate, ExpandExec expand, int bypassReducers) {
    List<List<Expression>> projections =
        list(expand.projections()).stream().map(ScalaConversions::list).toList();
    if (CountKeysExec.keyOf(aggregate).stream()
        .noneMatch(
            part -> DistinctRewrite.isCopyNumber(part, expand.output(), expand.projections()))) {
      return Optional.empty();
    }
    return Optional.of(
        projections.stream()
            .map(values -> branch(aggregate, expand, values, bypassReducers))
            .toList());
  }

  private static DistinctAggregator.Branch branch(
      HashAggregateExec aggregate, ExpandExec expand, List<Expression> values, int bypassReducers) {
    List<Attribute> expanded = list(expand.output());
    boolean computes =
        values.stream()
            .anyMatch(value -> !(value instanceof Attribute || value instanceof Literal));
    List<Attribute> input = computes ? expanded : list(expand.child().output());
    UnaryOperator<Expression> onInput =
        expression ->
            Expressions.replace(
                expression,
                column -> {
                  int position = Expressions.positionOf(column, expanded);
                  return position < 0 || (computes && !(values.get(position) instanceof Literal))
                      ? column
                      : values.get(position);
                });
    List<Expression> key =
        CountKeysExec.keyOf(aggregate).stream()
            .map(onInput)
            .filter(part -> !(part instanceof Literal))
            .toList();
    var states = new AggregateStates(aggregate, input, onInput);
    if (list(aggregate.aggregateExpressions()).stream()
        .allMatch(call -> hasNoInput(call.aggregateFunction(), onInput))) {
      states.omitUpdates();
    }
    return new DistinctAggregator.Branch(
        computes ? Projections.of(values, list(expand.child().output())) : null,
        states.aggregator(
            SortKeys.of(SortKeys.ascending(key), input, false),
            HashAggregator.Mode.UNORDERED,
            bypassReducers));
  }

  private static boolean hasNoInput(AggregateFunction function, UnaryOperator<Expression> onInput) {
    if (!IGNORE_NULLS.contains(function.getClass())) {
      return false;
    }
    Expression argument = onInput.apply(function.children().apply(0));
    return (argument instanceof UnscaledValue unscaled ? unscaled.child() : argument)
            instanceof Literal constant
        && constant.value() == null;
  }
}
