package io.busbar.sql.internal.decimal;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.spark.sql.types.Decimal;
import org.jspecify.annotations.Nullable;

/**
 * A running total of decimals, as an unscaled 128-bit integer in two {@code long}s. Spark stores a
 * total of over 18 digits as the bytes of a {@code BigInteger}, and converts it twice for each row.
 *
 * <p>As in Spark's hash aggregate, a total that once exceeds its precision stays null. Its high
 * word is then {@link #OVERFLOWED}, which no total of 38 digits has. The precision must be over 18.
 */
public final class DecimalSums {
  private static final long OVERFLOWED = Long.MIN_VALUE;
  private static final BigInteger[] LIMITS =
      Stream.iterate(BigInteger.ONE, BigInteger.TEN::multiply).limit(39).toArray(BigInteger[]::new);
  private static final long[] HIGH_LIMITS =
      Arrays.stream(LIMITS).mapToLong(DecimalSums::highOf).toArray();
  private static final long[] LOW_LIMITS =
      Arrays.stream(LIMITS).mapToLong(BigInteger::longValue).toArray();

  private DecimalSums() {}

  /** Returns the low word of a total after a term is added. */
  public static long addLow(long low, Decimal term, int scale) {
    return low
        + (isLongAt(term, scale) ? term.toUnscaledLong() : unscaled(term, scale).longValue());
  }

  /** Returns the high word of a total after a term is added. */
  public static long addHigh(long high, long low, Decimal term, int precision, int scale) {
    if (isLongAt(term, scale)) {
      long small = term.toUnscaledLong();
      return mergeHigh(high, low, small >> 63, small, precision);
    }
    BigInteger big = unscaled(term, scale);
    return mergeHigh(high, low, highOf(big), big.longValue(), precision);
  }

  /** Returns the high word of the sum of two totals. */
  public static long mergeHigh(long high, long low, long otherHigh, long otherLow, int precision) {
    if (high == OVERFLOWED || otherHigh == OVERFLOWED) {
      return OVERFLOWED;
    }
    long sumLow = low + otherLow;
    // A sum that wraps around 128 bits still has over 38 digits.
    long sumHigh = high + otherHigh + (Long.compareUnsigned(sumLow, low) < 0 ? 1 : 0);
    return sumHigh == sumLow >> 63 || hasDigits(sumHigh, sumLow, precision) ? sumHigh : OVERFLOWED;
  }

  /** Adds two low words, or two counts. */
  public static long plus(long left, long right) {
    return left + right;
  }

  /** Returns a total as Spark's buffer has it: null after an overflow. */
  public static @Nullable Decimal toDecimal(long high, long low, int precision, int scale) {
    if (high == OVERFLOWED) {
      return null;
    }
    if (high == low >> 63) {
      return Decimal.apply(BigDecimal.valueOf(low, scale), precision, scale);
    }
    var unscaled =
        new BigInteger(ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array());
    return Decimal.apply(new BigDecimal(unscaled, scale), precision, scale);
  }

  private static boolean hasDigits(long high, long low, int digits) {
    long absoluteLow = high < 0 ? -low : low;
    long absoluteHigh = high < 0 ? ~high + (low == 0 ? 1 : 0) : high;
    int order = Long.compareUnsigned(absoluteHigh, HIGH_LIMITS[digits]);
    return order < 0 || (order == 0 && Long.compareUnsigned(absoluteLow, LOW_LIMITS[digits]) < 0);
  }

  private static boolean isLongAt(Decimal term, int scale) {
    return LongDecimals.isLong(term) && term.scale() == scale;
  }

  private static BigInteger unscaled(Decimal term, int scale) {
    return term.toJavaBigDecimal().setScale(scale, RoundingMode.HALF_UP).unscaledValue();
  }

  private static long highOf(BigInteger value) {
    return value.shiftRight(Long.SIZE).longValue();
  }
}
