package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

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

/** A way in which an operator or an expression could notice what a rule has changed. */
public enum Hazard {
  /** It is a wall, or is not deterministic. It may notice anything. */
  OPAQUE,
  USER_CODE,
  /** It may fail on some row, so a row that it does not see may hide an error. */
  MAY_FAIL,
  /** The order of its input changes the last digits of a floating-point number. */
  ROUNDS_BY_ORDER,
  /** The order of its input decides whether a running total overflows, which is an error. */
  FAILS_BY_ORDER,
  /** The order of its input decides its value. */
  DEPENDS_ON_ORDER;

  /** PySpark's codes of the functions that take one row a call: pickled, and through Arrow. */
  private static final Set<Integer> ROW_WISE_PYTHON = Set.of(100, 101);

  /** Returns the hazards of one operator and its expressions, without those of its inputs. */
  public static Set<Hazard> of(SparkPlan node) {
    if (roleOf(node).isOpaque()) {
      return EnumSet.of(OPAQUE);
    }
    Set<Hazard> found = EnumSet.noneOf(Hazard.class);
    list(node.expressions()).forEach(expression -> found.addAll(of(expression)));
    if (node instanceof BaseAggregateExec aggregate
        && !KeyHash.supports(
            list(aggregate.groupingExpressions()).stream().map(Expression.class::cast).toList())) {
      found.add(DEPENDS_ON_ORDER); // A group shows the first of its equal keys, such as a and A.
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

  /** Returns whether it makes a difference that some row, or some whole group, never arrives. */
  public static boolean noticesDroppedRows(Set<Hazard> hazards) {
    return hazards.contains(OPAQUE) || hazards.contains(USER_CODE) || hazards.contains(MAY_FAIL);
  }

  /** Returns whether the same rows, in any order, give the same values or an error. */
  public static boolean isRepeatable(Set<Hazard> hazards) {
    return EnumSet.of(MAY_FAIL, FAILS_BY_ORDER).containsAll(hazards);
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
          found.add(DEPENDS_ON_ORDER); // The least of a and A is the first, under a collation.
        }
      }
      case SUM -> found.addAll(ArithmeticHazards.hazardsOfSum(expression));
      case ROUNDING_AGGREGATE -> found.add(ROUNDS_BY_ORDER);
      case ORDERED_FUNCTION -> found.add(DEPENDS_ON_ORDER);
      default -> found.add(OPAQUE);
    }
    list(expression.children()).forEach(child -> collect(child, found));
  }

  /** A frame that counts rows may end between two that tie. */
  private static boolean aggregatesOverRowFrame(Expression expression) {
    return expression instanceof WindowExpression window
        && window.windowFunction() instanceof AggregateExpression
        && window.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
        && frame.frameType().equals(RowFrame$.MODULE$)
        && !frame.isUnbounded();
  }
}
