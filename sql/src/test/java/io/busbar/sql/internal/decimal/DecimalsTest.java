package io.busbar.sql.internal.decimal;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.sql.types.Decimal;

/** Compares the arithmetic in 64 and 128 bits with {@link BigDecimal}'s. */
class DecimalsTest {
  @Property(tries = 5000)
  void aResultIsExactOrIsLeftToSpark(@ForAll Random random) {
    Decimal left = decimal(random, 20, random.nextInt(8));
    Decimal right = decimal(random, 20, random.nextInt(8));
    BigDecimal first = left.toJavaBigDecimal();
    BigDecimal second = right.toJavaBigDecimal();
    int precision = random.nextInt(14, 39);
    int scale = Math.max(left.scale(), right.scale());
    assertExactOrNull(
        LongDecimals.add(left, right, precision, scale), first.add(second), precision);
    assertExactOrNull(
        LongDecimals.subtract(left, right, precision, scale), first.subtract(second), precision);
    assertExactOrNull(
        LongDecimals.multiply(left, right, precision, left.scale() + right.scale()),
        first.multiply(second),
        precision);
  }

  @Example
  void smallValuesAreNotLeftToSpark() {
    Decimal discounted =
        LongDecimals.subtract(Decimal.apply(1L, 1, 0), Decimal.apply(5L, 12, 2), 13, 2);
    assertThat(LongDecimals.multiply(Decimal.apply(1999L, 12, 2), discounted, 26, 4))
        .hasToString("18.9905");
  }

  @Property(tries = 1000)
  void aTotalIsExactUntilItOverflowsAndThenStaysNull(@ForAll Random random) {
    int precision = List.of(19, 20, 28, 38, 38).get(random.nextInt(5));
    int digits = random.nextBoolean() ? precision : 19;
    long high = 0;
    long low = 0;
    BigDecimal expected = new BigDecimal("0.00");
    for (int i = 0; i < 40; i++) {
      Decimal term = decimal(random, digits, 2);
      high = DecimalSums.addHigh(high, low, term, precision, 2);
      low = DecimalSums.addLow(low, term, 2);
      expected = within(precision, expected == null ? null : expected.add(term.toJavaBigDecimal()));
      assertThat(totalOf(high, low, precision)).isEqualTo(expected);
      assertThat(
              totalOf(
                  DecimalSums.mergeHigh(high, low, high, low, precision),
                  DecimalSums.plus(low, low),
                  precision))
          .isEqualTo(within(precision, expected == null ? null : expected.add(expected)));
    }
  }

  private static BigDecimal within(int precision, BigDecimal value) {
    return value == null || value.precision() > precision ? null : value;
  }

  private static BigDecimal totalOf(long high, long low, int precision) {
    Decimal total = DecimalSums.toDecimal(high, low, precision, 2);
    return total == null ? null : total.toJavaBigDecimal();
  }

  private static void assertExactOrNull(Decimal found, BigDecimal exact, int precision) {
    if (found != null) {
      assertThat(found.toJavaBigDecimal()).isEqualTo(exact);
      assertThat(exact.precision()).isLessThanOrEqualTo(precision);
    }
  }

  /**
   * Favours the largest value of a length, and powers of two. It is held as a {@code long} if it
   * fits.
   */
  private static Decimal decimal(Random random, int mostDigits, int scale) {
    BigInteger limit =
        BigInteger.TEN.pow(random.nextBoolean() ? mostDigits : 1 + random.nextInt(mostDigits));
    BigInteger unscaled =
        switch (random.nextInt(8)) {
          case 0 -> limit.subtract(BigInteger.ONE);
          case 1 -> BigInteger.TWO.pow(random.nextInt(limit.bitLength()));
          default -> new BigInteger(128, random).mod(limit);
        };
    unscaled = random.nextBoolean() ? unscaled : unscaled.negate();
    return unscaled.bitLength() < 63
        ? Decimal.apply(unscaled.longValueExact(), 38, scale)
        : Decimal.apply(new BigDecimal(unscaled, scale), 38, scale);
  }
}
