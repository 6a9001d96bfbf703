package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.aggregate.HashAggregator;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.sort.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial$;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DataType;

/**
 * Builds the projections of a {@link HashAggregator} from the expressions by which Spark's own
 * functions initialize, update, merge and evaluate their buffers.
 */
final class AggregateStates {
  private final BaseAggregateExec aggregate;
  private final List<Attribute> input;
  private final List<Attribute> keys;
  private final List<Attribute> buffers = new ArrayList<>();
  private final List<Expression> initialValues = new ArrayList<>();
  private final List<Expression> nextValues = new ArrayList<>();

  /**
   * Reads an aggregate's functions.
   *
   * @param input the columns of the rows that the aggregator is given
   */
  AggregateStates(BaseAggregateExec aggregate, List<Attribute> input) {
    this.aggregate = aggregate;
    this.input = input;
    keys =
        list(aggregate.groupingExpressions()).stream().map(NamedExpression::toAttribute).toList();
    for (AggregateExpression call : list(aggregate.aggregateExpressions())) {
      var function = (DeclarativeAggregate) call.aggregateFunction();
      boolean readsRows =
          call.mode().equals(Partial$.MODULE$) || call.mode().equals(Complete$.MODULE$);
      List<Expression> next =
          list(readsRows ? function.updateExpressions() : function.mergeExpressions());
      for (int i = 0; i < next.size(); i++) {
        Attribute buffer = function.aggBufferAttributes().apply(i);
        buffers.add(buffer);
        initialValues.add(function.initialValues().apply(i));
        nextValues.add(
            readsRows && call.filter().isDefined()
                ? new If(call.filter().get(), next.get(i), buffer)
                : next.get(i));
      }
    }
  }

  /**
   * Returns whether all functions consist of expressions, and give the same values with their
   * buffers in an {@code UnsafeRow}. Spark's sort-based aggregate lets a decimal total exceed its
   * precision for a while, but such a row does not.
   */
  static boolean supports(BaseAggregateExec aggregate) {
    return list(aggregate.aggregateExpressions()).stream()
        .map(AggregateExpression::aggregateFunction)
        .allMatch(
            function ->
                function instanceof DeclarativeAggregate && !Hazard.mayOverflowDecimal(function));
  }

  HashAggregator.Factory aggregator(SortKey key, HashAggregator.Mode mode, int bypassReducers) {
    int stateColumns = keys.size() + buffers.size();
    List<Expression> first = new ArrayList<>();
    List<Expression> update = new ArrayList<>();
    for (Expression part : CountKeysExec.keyOf(aggregate)) {
      update.add(stateColumn(first.size(), part.dataType()));
      first.add(bind(part, 0, initialValues::get));
    }
    for (Expression next : nextValues) {
      first.add(bind(next, 0, initialValues::get));
      update.add(bind(next, stateColumns, this::buffer));
    }
    return new HashAggregator.Factory(
        key,
        input.size(),
        stateColumns,
        readsStates() ? null : Projections.of(first),
        buffers.isEmpty() ? null : Projections.of(update),
        results(),
        mode,
        bypassReducers);
  }

  /**
   * Binds an expression over the buffers and the input, whose columns start at {@code inputStart}.
   */
  private Expression bind(Expression expression, int inputStart, IntFunction<Expression> bufferAt) {
    return Expressions.replace(
        expression,
        column -> {
          int position = Expressions.positionOf(column, buffers);
          if (position >= 0) {
            return bufferAt.apply(position);
          }
          var bound = (BoundReference) Expressions.bind(column, input);
          return new BoundReference(
              inputStart + bound.ordinal(), bound.dataType(), bound.nullable());
        });
  }

  /**
   * A partial aggregate outputs its states. Any other evaluates its functions, and then its result
   * expressions.
   */
  private List<ProjectionFactory> results() {
    List<AggregateExpression> calls = list(aggregate.aggregateExpressions());
    if (calls.stream()
        .anyMatch(
            call ->
                call.mode().equals(Partial$.MODULE$)
                    || call.mode().equals(PartialMerge$.MODULE$))) {
      return List.of();
    }
    List<Attribute> named = new ArrayList<>(keys);
    List<Expression> values = new ArrayList<>();
    keys.forEach(part -> values.add(stateColumn(values.size(), part.dataType())));
    for (int i = 0; i < calls.size(); i++) {
      named.add(aggregate.aggregateAttributes().apply(i));
      Expression evaluate =
          ((DeclarativeAggregate) calls.get(i).aggregateFunction()).evaluateExpression();
      values.add(
          Expressions.replace(evaluate, column -> buffer(Expressions.positionOf(column, buffers))));
    }
    List<Expression> results =
        list(aggregate.resultExpressions()).stream().map(Expression.class::cast).toList();
    if (values.stream().allMatch(BoundReference.class::isInstance)) {
      return List.of(
          Projections.of(
              results.stream()
                  .map(
                      result ->
                          Expressions.replace(
                              result, column -> values.get(Expressions.positionOf(column, named))))
                  .toList()));
    }
    // In two steps, since Spark evaluates every function, even one whose value a CASE does not
    // take.
    return List.of(Projections.of(values), Projections.of(results, named));
  }

  /** Returns the columns of a group's state after its first row, over the input. */
  List<NamedExpression> firstState() {
    List<Attribute> output = list(((SparkPlan) aggregate).output());
    List<NamedExpression> columns = new ArrayList<>(list(aggregate.groupingExpressions()));
    for (Expression next : nextValues) {
      Expression value =
          Expressions.replace(
              next,
              column -> {
                int position = Expressions.positionOf(column, buffers);
                return position < 0 ? column : initialValues.get(position);
              });
      columns.add(Expressions.named(value, output.get(columns.size())));
    }
    return columns;
  }

  /**
   * Returns whether the rows are states, which a merge with the initial buffers would not change.
   */
  private boolean readsStates() {
    List<Expression> key = CountKeysExec.keyOf(aggregate);
    return input.size() == keys.size() + buffers.size()
        && IntStream.range(0, key.size())
            .allMatch(i -> Expressions.positionOf(key.get(i), input) == i)
        && list(aggregate.aggregateExpressions()).stream()
            .allMatch(
                call ->
                    (call.mode().equals(Final$.MODULE$)
                            || call.mode().equals(PartialMerge$.MODULE$))
                        && roleOf(call.aggregateFunction()) != Role.ROUNDING_AGGREGATE);
  }

  private Expression buffer(int position) {
    return stateColumn(keys.size() + position, buffers.get(position).dataType());
  }

  private static Expression stateColumn(int position, DataType type) {
    return new BoundReference(position, type, true);
  }
}
