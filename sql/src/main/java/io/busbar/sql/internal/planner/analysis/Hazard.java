package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHash;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PythonUDF;
import org.apache.spark.sql.catalyst.expressions.RowFrame$;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.types.DecimalType;

/**
 * A property of an operator or an expression through which a rewrite could change the result of a
 * query.
 */
public enum Hazard {

  /** Its class is opaque or unknown, or it is not deterministic. It may depend on anything. */
  OPAQUE,

  /** It calls the user's code, which may fail, count its calls, or give other values in a retry. */
  USER_CODE,

  /** It may fail on some row, so dropping rows before it may hide an error. */
  MAY_FAIL,
  /** The order of its input changes the last digits of a floating-point number. */
  ROUNDS_BY_ORDER,
  /** The order of its input decides whether a running total overflows, which is an error. */
  FAILS_BY_ORDER,
  /** The order of its input decides its value. */
  DEPENDS_ON_ORDER;

  /**
   * PySpark's evaluation types of the UDFs that take one row for each call: pickled, and through
   * Arrow.
   */
  private static final Set<Integer> ROW_WISE_PYTHON = Set.of(100, 101);

  /** Returns the hazards of one operator and its expressions, without those of its inputs. */
  public static Set<Hazard> of(SparkPlan node) {
    if (roleOf(node).isOpaque()) {
      return EnumSet.of(OPAQUE);
    }
    Set<Hazard> found = EnumSet.noneOf(Hazard.class);
    list(node.expressions()).stream()
        .filter(expression -> !DistinctRewrite.picksUpValue(expression, node))
        .forEach(expression -> found.addAll(of(expression)));
    if (node instanceof BaseAggregateExec aggregate
        && !KeyHash.supports(
            list(aggregate.groupingExpressions()).stream().map(Expression.class::cast).toList())) {
      // A group shows the first of its keys, which under a collation may be 'a' or 'A'.
      found.add(DEPENDS_ON_ORDER);
    }
    return found;
  }

  public static Set<Hazard> of(Expression expression) {
    Set<Hazard> found = EnumSet.noneOf(Hazard.class);
    if (expression.deterministic()) {
      collect(expression, found);
    } else {
      found.add(OPAQUE);
    }
    return found;
  }

  /**
   * Returns whether dropping rows, or whole groups, before an operator could hide an error or a
   * side effect.
   */
  public static boolean noticesDroppedRows(Set<Hazard> hazards) {
    return hazards.contains(OPAQUE) || hazards.contains(USER_CODE) || hazards.contains(MAY_FAIL);
  }

  /** Returns whether the same rows in any order give the same values, unless they give an error. */
  public static boolean isRepeatable(Set<Hazard> hazards) {
    return EnumSet.of(MAY_FAIL, FAILS_BY_ORDER).containsAll(hazards);
  }

  /**
   * Returns whether a function is a sum or an average of decimals whose total may exceed its
   * precision.
   */
  public static boolean mayOverflowDecimal(Expression function) {
    return roleOf(function) == Role.SUM
        && function.dataType() instanceof DecimalType
        && !ArithmeticHazards.hazardsOfSum(function).isEmpty();
  }

  private static void collect(Expression expression, Set<Hazard> found) {
    switch (roleOf(expression)) {
      case TOTAL, BUSBAR -> {
        if (aggregatesOverRowFrame(expression)) {
          found.add(DEPENDS_ON_ORDER);
        }
      }
      case PARTIAL -> found.add(MAY_FAIL);
      case ARITHMETIC -> {
        if (ArithmeticHazards.mayFail(expression)) {
          found.add(MAY_FAIL);
        }
      }
      case USER_FUNCTION ->
          found.add(
              expression instanceof PythonUDF udf && !ROW_WISE_PYTHON.contains(udf.evalType())
                  ? OPAQUE
                  : USER_CODE);
      case EXACT_AGGREGATE -> {
        if (!KeyHash.supports(List.of(expression))) {
          // Under a collation, the minimum of 'a' and 'A' is whichever comes first.
          found.add(DEPENDS_ON_ORDER);
        }
      }
      case SUM -> found.addAll(ArithmeticHazards.hazardsOfSum(expression));
      case ROUNDING_AGGREGATE -> found.add(ROUNDS_BY_ORDER);
      case ORDERED_FUNCTION -> found.add(DEPENDS_ON_ORDER);
      default -> found.add(OPAQUE);
    }
    list(expression.children()).forEach(child -> collect(child, found));
  }

  /**
   * A {@code ROWS} frame may end between two rows that tie, so its aggregate depends on their
   * order.
   */
  private static boolean aggregatesOverRowFrame(Expression expression) {
    return expression instanceof WindowExpression window
        && window.windowFunction() instanceof AggregateExpression
        && window.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
        && frame.frameType().equals(RowFrame$.MODULE$)
        && !frame.isUnbounded();
  }
}
