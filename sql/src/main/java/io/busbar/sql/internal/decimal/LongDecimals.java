package io.busbar.sql.internal.decimal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.stream.LongStream;
import org.apache.spark.sql.types.Decimal;
import org.jspecify.annotations.Nullable;

/**
 * Adds, subtracts and multiplies decimals in {@code long}s. Spark's {@link Decimal} holds a small
 * value as a {@code long}, but goes through {@code BigDecimal} for every product, and for a sum of
 * two scales. Each method returns null where it cannot give the exact result, and Spark then
 * computes it.
 */
public final class LongDecimals {
  private static final int MAX_DIGITS = 18;
  private static final long[] POWERS_OF_TEN =
      LongStream.iterate(1, power -> 10 * power).limit(MAX_DIGITS + 1).toArray();

  /**
   * The private field that is null while a decimal is held as a {@code long}. Null if this Spark
   * lacks it.
   */
  private static final @Nullable VarHandle BIG_VALUE = findBigValue();

  private LongDecimals() {}

  public static @Nullable Decimal add(Decimal left, Decimal right, int precision, int scale) {
    return add(left, right, 1, precision, scale);
  }

  public static @Nullable Decimal subtract(Decimal left, Decimal right, int precision, int scale) {
    return add(left, right, -1, precision, scale);
  }

  public static @Nullable Decimal multiply(Decimal left, Decimal right, int precision, int scale) {
    return isLong(left) && isLong(right) && left.scale() + right.scale() == scale
        ? checked(product(left.toUnscaledLong(), right.toUnscaledLong()), precision, scale)
        : null;
  }

  static boolean isLong(Decimal value) {
    return BIG_VALUE != null && (scala.math.BigDecimal) BIG_VALUE.get(value) == null;
  }

  private static @Nullable Decimal add(
      Decimal left, Decimal right, int sign, int precision, int scale) {
    long first = unscaled(left, scale);
    long second = unscaled(right, scale);
    return hasDigits(first, MAX_DIGITS) && hasDigits(second, MAX_DIGITS)
        ? checked(first + sign * second, precision, scale)
        : null;
  }

  /**
   * Returns the unscaled value at a scale, or a number of over 18 digits if that is not an exact
   * {@code long}.
   */
  private static long unscaled(Decimal value, int scale) {
    int shift = scale - value.scale();
    return isLong(value) && shift >= 0 && shift <= MAX_DIGITS
        ? product(value.toUnscaledLong(), POWERS_OF_TEN[shift])
        : Long.MAX_VALUE;
  }

  /** Returns {@code Long.MAX_VALUE} on overflow. */
  private static long product(long left, long right) {
    long low = left * right;
    return Math.multiplyHigh(left, right) == low >> 63 ? low : Long.MAX_VALUE;
  }

  private static @Nullable Decimal checked(long unscaled, int precision, int scale) {
    // Spark's casts to integers fail on a long with a larger scale.
    return scale <= MAX_DIGITS && hasDigits(unscaled, Math.min(precision, MAX_DIGITS))
        ? Decimal.createUnsafe(unscaled, precision, scale)
        : null;
  }

  private static boolean hasDigits(long value, int digits) {
    return value < POWERS_OF_TEN[digits] && value > -POWERS_OF_TEN[digits];
  }

  private static @Nullable VarHandle findBigValue() {
    try {
      return MethodHandles.privateLookupIn(Decimal.class, MethodHandles.lookup())
          .findVarHandle(Decimal.class, "decimalVal", scala.math.BigDecimal.class);
    } catch (ReflectiveOperationException absent) {
      return null;
    }
  }
}
