package io.busbar.sql.internal.planner.window;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.operator.LeftAlone;
import io.busbar.sql.internal.planner.operator.PlaceholderExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.window.OffsetWindow;
import io.busbar.sql.internal.window.RunningWindow;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.FrameLessOffsetWindowFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Rank;
import org.apache.spark.sql.catalyst.expressions.RankLike;
import org.apache.spark.sql.catalyst.expressions.RowFrame$;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/**
 * Sorts the functions of a window that is to run in pieces into groups, each of which one operator
 * computes: {@code lag} and {@code lead}, and the running functions by where their frames end.
 */
public final class WindowGroups {
  private static final int MAX_OFFSET = 32;

  private WindowGroups() {}

  /** Throws unless each function gives stock's values when its partition is cut into pieces. */
  public static void check(WindowExec window) throws LeftAlone {
    LeftAlone.unless(
        WindowRule.hasKnownKeys(window),
        "its window has a floating-point or collated key, a subquery or a function of yours");
    for (NamedExpression column : list(window.windowExpression())) {
      if (offsetCall(column).isEmpty()) {
        for (WindowExpression call : callsIn((Expression) column)) {
          checkMerges(call);
        }
        LeftAlone.unless(
            frameEndOf(column, window).isPresent(), unknown(callsIn((Expression) column).get(0)));
      }
    }
  }

  private static void checkMerges(WindowExpression call) throws LeftAlone {
    Expression function = functionOf(call);
    LeftAlone.unless(!(function instanceof FrameLessOffsetWindowFunction), unknown(call));
    if (!(call.windowFunction() instanceof AggregateExpression)) {
      return;
    }
    Set<Hazard> hazards = Hazard.of(function);
    LeftAlone.unless(
        !hazards.contains(Hazard.ROUNDS_BY_ORDER)
            || (call.windowSpec().orderSpec().isEmpty() && isWhole(call)),
        "a floating-point sum must be added up in the window's order");
    LeftAlone.unless(
        !hazards.contains(Hazard.FAILS_BY_ORDER) || function.dataType() instanceof LongType,
        "a sum that may overflow must be added up in the window's order");
    LeftAlone.unless(
        !hazards.contains(Hazard.DEPENDS_ON_ORDER)
            || function instanceof First
            || function instanceof Last,
        unknown(call));
  }

  private static boolean isWhole(WindowExpression call) {
    return call.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
        && frame.isUnbounded();
  }

  private static String unknown(WindowExpression call) {
    return "its window computes `"
        + functionOf(call).prettyName()
        + "` in a way that cannot run in pieces";
  }

  /** Returns whether the rows that tie in the window's order must be in one piece. */
  public static boolean needsPeers(WindowExec window) {
    return list(window.windowExpression()).stream()
        .flatMap(column -> callsIn((Expression) column).stream())
        .anyMatch(
            call ->
                call.windowFunction() instanceof RankLike
                    || (call.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
                        && !frame.frameType().equals(RowFrame$.MODULE$)
                        && !frame.isUnbounded()));
  }

  /**
   * Returns whether a piece takes values from other pieces that depend on the order of their ties.
   */
  public static boolean readsTiesOfOthers(WindowExec window) {
    return list(window.windowExpression()).stream()
        .flatMap(column -> callsIn((Expression) column).stream())
        .map(WindowGroups::functionOf)
        .anyMatch(
            function ->
                !(function instanceof RowNumber)
                    && Hazard.of(function).contains(Hazard.DEPENDS_ON_ORDER));
  }

  /** Returns whether the summary of a piece depends on the order of its rows. */
  static boolean needsSortedSummary(WindowExec window) {
    return list(window.windowExpression()).stream()
        .flatMap(column -> callsIn((Expression) column).stream())
        .map(WindowGroups::functionOf)
        .anyMatch(
            function ->
                !(function instanceof RowNumber || function instanceof Rank)
                    && (function instanceof DenseRank
                        || Hazard.of(function).contains(Hazard.DEPENDS_ON_ORDER)
                        // Of the two zeros, a minimum is the one that comes first.
                        || (roleOf(function) == Role.EXACT_AGGREGATE
                            && !SortKeys.groupsAsItSorts(function.dataType()))));
  }

  /** Returns the columns by group. The key of {@code lag} and {@code lead} is empty. */
  static Map<Optional<RunningWindow.FrameEnd>, List<NamedExpression>> of(WindowExec window) {
    return list(window.windowExpression()).stream()
        .collect(
            Collectors.groupingBy(
                column ->
                    offsetCall(column).isPresent() ? Optional.empty() : frameEndOf(column, window),
                LinkedHashMap::new,
                Collectors.toList()));
  }

  /** Returns a window with the same keys, for other functions over other columns. */
  static WindowExec with(WindowExec window, List<NamedExpression> columns, Seq<Attribute> input) {
    return new WindowExec(
        seq(columns), window.partitionSpec(), window.orderSpec(), new PlaceholderExec(input));
  }

  static SortKey partitionKey(WindowExec window) {
    return SortKeys.of(
        SortKeys.ascending(list(window.partitionSpec())), list(window.child().output()), false);
  }

  /** Takes a window that has only {@code lag} and {@code lead}. */
  static OffsetWindow.Spec offsets(WindowExec window) {
    List<NamedExpression> columns = list(window.windowExpression());
    List<FrameLessOffsetWindowFunction> calls =
        columns.stream().map(column -> offsetCall(column).orElseThrow()).toList();
    return new OffsetWindow.Spec(
        partitionKey(window),
        Projections.of(
            calls.stream().map(FrameLessOffsetWindowFunction::input).toList(),
            list(window.child().output())),
        calls.stream()
            .map(
                call ->
                    new OffsetWindow.Call(
                        (Integer) call.offset().eval(null),
                        call.dataType(),
                        defaultOf(call).eval(null)))
            .toList(),
        window.child().schema(),
        new StructType(
            calls.stream()
                .map(call -> DataTypes.createStructField("value", call.dataType(), true))
                .toArray(StructField[]::new)));
  }

  /**
   * Spark computes the argument only for the rows whose value is taken, so it must not be able to
   * fail.
   */
  private static Optional<FrameLessOffsetWindowFunction> offsetCall(NamedExpression column) {
    return column instanceof Alias alias
            && alias.child() instanceof WindowExpression call
            && roleOf(call.windowFunction()) == Role.ORDERED_FUNCTION
            && call.windowFunction() instanceof FrameLessOffsetWindowFunction function
            && function.offset().eval(null) instanceof Integer rows
            && Math.abs((long) rows) <= MAX_OFFSET
            && !function.ignoreNulls()
            && defaultOf(function) instanceof Literal
            && Hazard.of(function.input()).isEmpty()
        ? Optional.of(function)
        : Optional.empty();
  }

  private static Expression defaultOf(FrameLessOffsetWindowFunction function) {
    return function.children().apply(2);
  }

  private static Optional<RunningWindow.FrameEnd> frameEndOf(
      NamedExpression column, WindowExec window) {
    return WindowStates.of(with(window, List.of(column), window.child().output()))
        .map(WindowStates::frameEnd);
  }

  private static Expression functionOf(WindowExpression call) {
    return call.windowFunction() instanceof AggregateExpression aggregate
        ? aggregate.aggregateFunction()
        : call.windowFunction();
  }

  private static List<WindowExpression> callsIn(Expression expression) {
    return expression instanceof WindowExpression call
        ? List.of(call)
        : list(expression.children()).stream().flatMap(child -> callsIn(child).stream()).toList();
  }
}
