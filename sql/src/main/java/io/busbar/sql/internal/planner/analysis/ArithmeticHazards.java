package io.busbar.sql.internal.planner.analysis;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.compat.SqlShims;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Cast$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;

/**
 * Decides whether Spark's arithmetic, casts and sums can overflow or divide by zero, from their
 * types and their evaluation mode.
 */
final class ArithmeticHazards {
  private static final int MAX_PRECISION = 38;

  /**
   * Spark adds this many digits to the type of a sum of decimals. It would take 10^10 rows to
   * overflow them.
   */
  private static final int SPARE_DIGITS = 10;

  private ArithmeticHazards() {}

  /** Returns whether an expression of the role {@link Role#ARITHMETIC} can fail on some row. */
  static boolean mayFail(Expression expression) {
    DataType result = expression.dataType();
    String mode = SqlShims.evalMode(expression);
    boolean isLenient = mode.equals("LEGACY") || mode.equals("TRY");
    if (expression instanceof Cast cast) {
      DataType from = cast.child().dataType();
      return !(isLenient
          || Cast$.MODULE$.canUpCast(from, result)
          || (from instanceof NumericType && isFloatingPoint(result)));
    }
    Expression right = expression.children().apply(1);
    if (!(right.dataType() instanceof NumericType)) {
      return true; // Intervals fail in every mode.
    }
    // Spark widens a decimal result so that it fits, as far as it can.
    boolean mayOverflow =
        result instanceof DecimalType decimal
            ? decimal.precision() == MAX_PRECISION
            : !isFloatingPoint(result);
    boolean divides =
        !(expression instanceof Add
            || expression instanceof Subtract
            || expression instanceof Multiply);
    return !isLenient
        && (divides ? !isPositive(right) || (mayOverflow && hasDecimals(expression)) : mayOverflow);
  }

  /** Returns the hazards of a sum or an average, without those of its argument. */
  static Set<Hazard> hazardsOfSum(Expression sum) {
    Expression term = sum.children().apply(0);
    DataType type = term.dataType();
    if (isFloatingPoint(sum.dataType())) {
      return Set.of(Hazard.ROUNDS_BY_ORDER);
    }
    boolean mayOverflow =
        type instanceof DecimalType decimal
            ? decimal.precision() + SPARE_DIGITS > MAX_PRECISION
            : !(type instanceof NumericType)
                || (type instanceof LongType
                    && !(KeyHash.withoutWidening(term).dataType().defaultSize() < Long.BYTES
                        || term instanceof UnscaledValue));
    String mode = SqlShims.evalMode(sum);
    if (!mayOverflow || (mode.equals("LEGACY") && type instanceof LongType)) {
      return Set.of(); // Integers wrap around to the same sum in any order.
    }
    return Set.of(
        Hazard.MAY_FAIL, mode.equals("ANSI") ? Hazard.FAILS_BY_ORDER : Hazard.DEPENDS_ON_ORDER);
  }

  private static boolean hasDecimals(Expression division) {
    return division.children().apply(0).dataType() instanceof DecimalType;
  }

  private static boolean isPositive(Expression divisor) {
    return divisor instanceof Literal literal
        && literal.value() != null
        && Double.parseDouble(literal.value().toString()) > 0;
  }

  private static boolean isFloatingPoint(DataType type) {
    return type instanceof DoubleType || type instanceof FloatType;
  }
}
