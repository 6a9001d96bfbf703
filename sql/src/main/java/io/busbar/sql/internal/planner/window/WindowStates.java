package io.busbar.sql.internal.planner.window;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.window.RunningWindow;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.CurrentRow$;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.Lag;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MutableProjection;
import org.apache.spark.sql.catalyst.expressions.Rank;
import org.apache.spark.sql.catalyst.expressions.RowFrame$;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnboundedFollowing$;
import org.apache.spark.sql.catalyst.expressions.UnboundedPreceding$;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowJoiner;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Turns a window's functions into one row of state, with expressions that start, update and
 * evaluate it. Ranks and aggregates bring Spark's own expressions. The state of a {@code lag} is
 * its last few values, and cannot be merged.
 */
final class WindowStates {
  private static final int MAX_LAG = 8;
  private static final Set<Class<?>> RANKS = Set.of(RowNumber.class, Rank.class, DenseRank.class);

  private final WindowExec window;
  private final List<Attribute> state = new ArrayList<>();
  private final List<Expression> initialValues = new ArrayList<>();
  private final List<Expression> nextValues = new ArrayList<>();

  /** A second state, of later rows, and the expressions that merge it into the first. */
  private final List<Attribute> laterState = new ArrayList<>();

  private final List<Expression> mergedValues = new ArrayList<>();
  private final List<Expression> results = new ArrayList<>();
  private final Set<RunningWindow.FrameEnd> frameEnds =
      EnumSet.noneOf(RunningWindow.FrameEnd.class);
  private boolean isSupported = true;

  private WindowStates(WindowExec window) {
    this.window = window;
    list(window.windowExpression()).forEach(column -> results.add(overState((Expression) column)));
  }

  /** Returns nothing unless all functions are known, and their frames end alike. */
  static Optional<WindowStates> of(WindowExec window) {
    var states = new WindowStates(window);
    return states.isSupported && states.frameEnds.size() == 1
        ? Optional.of(states)
        : Optional.empty();
  }

  RunningWindow.FrameEnd frameEnd() {
    return frameEnds.iterator().next();
  }

  RunningWindow.Factory operator() {
    List<Attribute> input = list(window.child().output());
    List<SortOrder> key = new ArrayList<>(SortKeys.ascending(list(window.partitionSpec())));
    if (frameEnd() == RunningWindow.FrameEnd.PEERS) {
      key.addAll(list(window.orderSpec()));
    }
    return new RunningWindow.Factory(
        SortKeys.of(key, input, false),
        window.partitionSpec().size(),
        input.size(),
        frameEnd(),
        functions(nextValues));
  }

  /**
   * Returns the functions for a part of a partition. Its own sums may overflow where the running
   * totals of the partition do not, so they wrap around.
   */
  RunningWindow.FunctionsFactory partialFunctions() {
    return functions(nextValues.stream().map(this::wrapping).toList());
  }

  private Expression wrapping(Expression expression) {
    var changed =
        (Expression)
            expression.withNewChildren(
                seq(list(expression.children()).stream().map(this::wrapping).toList()));
    if (changed instanceof Add sum && sum.dataType() instanceof LongType && isState(sum.left())) {
      var lenient = new SQLConf();
      lenient.setConfString("spark.sql.ansi.enabled", "false");
      return SQLConf.withExistingConf(lenient, () -> new Add(sum.left(), sum.right()));
    }
    return changed;
  }

  private boolean isState(Expression term) {
    return Expressions.any(term, part -> Expressions.positionOf(part, state) >= 0);
  }

  private RunningWindow.FunctionsFactory functions(List<Expression> updates) {
    List<Attribute> stateAndInput =
        Stream.concat(state.stream(), list(window.child().output()).stream()).toList();
    List<Attribute> bothStates = Stream.concat(state.stream(), laterState.stream()).toList();
    return new Spec(
        seq(state.stream().map(Attribute::dataType).toList()),
        seq(initialValues),
        seq(updates.stream().map(next -> Expressions.bind(next, stateAndInput)).toList()),
        seq(
            mergedValues.stream()
                .map(merged -> Expressions.bind(wrapping(merged), bothStates))
                .toList()),
        Projections.of(state, state),
        Projections.of(results, state),
        window.child().schema(),
        new StructType(
            Arrays.copyOfRange(
                window.schema().fields(), window.child().output().size(), window.output().size())));
  }

  /** Returns an expression with each window function replaced by its value. */
  private Expression overState(Expression expression) {
    if (!(expression instanceof WindowExpression call)) {
      isSupported &= !(expression instanceof Attribute);
      return (Expression)
          expression.withNewChildren(
              seq(list(expression.children()).stream().map(this::overState).toList()));
    }
    Expression function = call.windowFunction();
    if (function.getClass() == Lag.class) {
      return addLag((Lag) function);
    } else if (RANKS.contains(function.getClass())) {
      return add((DeclarativeAggregate) function, call);
    } else if (function instanceof AggregateExpression aggregate
        && aggregate.filter().isEmpty()
        && !aggregate.isDistinct()
        && aggregate.aggregateFunction() instanceof DeclarativeAggregate declarative) {
      return add(declarative, call);
    }
    return unsupported(call);
  }

  private Expression add(DeclarativeAggregate function, WindowExpression call) {
    if (!(call.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame)
        || !frame.lower().equals(UnboundedPreceding$.MODULE$)) {
      return unsupported(call);
    } else if (frame.upper().equals(UnboundedFollowing$.MODULE$)) {
      frameEnds.add(RunningWindow.FrameEnd.PARTITION);
    } else if (frame.upper().equals(CurrentRow$.MODULE$)) {
      frameEnds.add(
          frame.frameType().equals(RowFrame$.MODULE$)
              ? RunningWindow.FrameEnd.ROW
              : RunningWindow.FrameEnd.PEERS);
    } else {
      return unsupported(call);
    }
    // One function may stand in two calls, each with a state of its own.
    List<AttributeReference> buffers = list(function.aggBufferAttributes());
    List<Attribute> own = buffers.stream().map(buffer -> newState(buffer.dataType())).toList();
    Function<Attribute, Expression> toOwn =
        column ->
            Expressions.positionOf(column, buffers) < 0
                ? column
                : own.get(Expressions.positionOf(column, buffers));
    initialValues.addAll(list(function.initialValues()));
    list(function.updateExpressions())
        .forEach(next -> nextValues.add(Expressions.replace(next, toOwn)));
    addMerge(function, own, toOwn);
    return Expressions.replace(function.evaluateExpression(), toOwn);
  }

  /**
   * No row of the later state ties with an earlier one. So a rank adds its counters, and takes its
   * last key.
   */
  private void addMerge(
      DeclarativeAggregate function, List<Attribute> own, Function<Attribute, Expression> toOwn) {
    List<Attribute> later =
        own.stream().map(part -> laterState.get(Expressions.positionOf(part, state))).toList();
    if (RANKS.contains(function.getClass())) {
      int counters = own.size() - function.children().size();
      for (int i = 0; i < own.size(); i++) {
        Expression counted =
            i < counters ? new Subtract(later.get(i), function.initialValues().apply(i)) : null;
        mergedValues.add(counted == null ? later.get(i) : new Add(own.get(i), counted));
      }
      return;
    }
    List<AttributeReference> inputs = list(function.inputAggBufferAttributes());
    for (Expression merged : list(function.mergeExpressions())) {
      mergedValues.add(
          Expressions.replace(
              merged,
              column ->
                  Expressions.positionOf(column, inputs) < 0
                      ? toOwn.apply(column)
                      : later.get(Expressions.positionOf(column, inputs))));
    }
  }

  /**
   * Spark computes the argument only for the rows whose value is taken, so it must not be able to
   * fail.
   */
  private Expression addLag(Lag lag) {
    if (!(lag.inputOffset() instanceof Literal offset
        && offset.value() instanceof Integer rows
        && rows >= 1
        && rows <= MAX_LAG
        && !lag.ignoreNulls()
        && lag.third() instanceof Literal beforeFirstRow
        && Hazard.of(lag.input()).isEmpty())) {
      return unsupported(lag);
    }
    frameEnds.add(RunningWindow.FrameEnd.ROW);
    Expression value = lag.input();
    for (int back = 0; back <= rows; back++) {
      initialValues.add(new Literal(beforeFirstRow.value(), lag.dataType()));
      nextValues.add(value);
      value = newState(lag.dataType());
    }
    return value;
  }

  private Attribute newState(DataType type) {
    // Spark's interpreted projection does not copy a collated string into the state.
    isSupported &= !(type instanceof StringType) || DataTypes.StringType.equals(type);
    laterState.add(DataTypeUtils.toAttribute(DataTypes.createStructField("later", type, true)));
    state.add(DataTypeUtils.toAttribute(DataTypes.createStructField("state", type, true)));
    return state.get(state.size() - 1);
  }

  private Expression unsupported(Expression call) {
    isSupported = false;
    return call;
  }

  private record Spec(
      Seq<DataType> stateTypes,
      Seq<Expression> initialValues,
      Seq<Expression> nextValues,
      Seq<Expression> mergedValues,
      ProjectionFactory savedState,
      ProjectionFactory results,
      StructType input,
      StructType output)
      implements RunningWindow.FunctionsFactory {
    @Override
    public RunningWindow.Functions create() {
      return new Compiled(this);
    }
  }

  private static final class Compiled implements RunningWindow.Functions {
    private final Spec spec;
    private final InternalRow state;
    private final JoinedRow stateAndRow = new JoinedRow();
    private final MutableProjection start;
    private final MutableProjection update;
    private final UnsafeProjection results;
    private final UnsafeRowJoiner joiner;
    private @Nullable MutableProjection merge;
    private @Nullable UnsafeRow values;

    Compiled(Spec spec) {
      this.spec = spec;
      state = new SpecificInternalRow(spec.stateTypes);
      start = MutableProjection.create(spec.initialValues).target(state);
      update = MutableProjection.create(spec.nextValues).target(state);
      results = spec.results.create();
      joiner = GenerateUnsafeRowJoiner.create(spec.input, spec.output);
    }

    @Override
    public void startPartition() {
      start.apply(state);
    }

    @Override
    public void update(UnsafeRow row) {
      update.apply(stateAndRow.apply(state, row));
    }

    @Override
    public byte[] save() {
      return spec.savedState.create().apply(state).getBytes();
    }

    @Override
    public void merge(byte[] saved) {
      if (merge == null) {
        merge = MutableProjection.create(spec.mergedValues).target(state);
      }
      var later = new UnsafeRow(state.numFields());
      later.pointTo(saved, saved.length);
      merge.apply(stateAndRow.apply(state, later));
    }

    @Override
    public void evaluate() {
      values = results.apply(state);
    }

    @Override
    public UnsafeRow withValues(UnsafeRow row) {
      return joiner.join(row, requireNonNull(values));
    }
  }
}
