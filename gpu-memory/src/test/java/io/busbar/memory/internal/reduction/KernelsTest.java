package io.busbar.memory.internal.reduction;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Ranks with and without the vector module, or on different processors, must end with the same
 * bits.
 */
class KernelsTest {
  private final ScalarKernels scalar = new ScalarKernels();
  private final ScalarKernels vector = ScalarKernels.vector();
  private final Random random = new Random(1);

  /** Has every 16-bit number in both places of a pair. */
  private static int[] everyNumber() {
    return IntStream.range(0, 1 << 16).map(bits -> bits | ~bits << 16).toArray();
  }

  /** Each number meets the edges of both types, its neighbours, and random numbers. */
  @ParameterizedTest
  @EnumSource(names = {"HALF", "BFLOAT16"})
  void every16BitNumberIsReducedAlike(DataType type) {
    List<IntUnaryOperator> partners = new ArrayList<>();
    for (int edge :
        new int[] {0, 1, 0x7f, 0x3ff, 0x3800, 0x3f00, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7fc1}) {
      partners.add(pair -> edge * 0x10001);
      partners.add(pair -> (edge | 0x8000) * 0x10001);
    }
    partners.addAll(List.of(pair -> pair, pair -> pair ^ 0x80008000, pair -> pair ^ 0x80018001));
    partners.addAll(Collections.nCopies(8, pair -> pair ^ (random.nextInt() & 0x9fff9fff)));
    partners.addAll(Collections.nCopies(4, pair -> random.nextInt()));

    for (ElementwiseOp operator : ElementwiseOp.values()) {
      for (int i = 0; operator.appliesTo(type) && i < partners.size(); i++) {
        int[][] results = {everyNumber(), everyNumber()};
        int[] operand = Arrays.stream(results[0]).map(partners.get(i)).toArray();

        scalar.reduce(operator, type, results[0], operand, operand.length);
        vector.reduce(operator, type, results[1], operand, operand.length);

        assertThat(Arrays.mismatch(results[0], results[1]))
            .as("%s with partner %d", operator, i)
            .isEqualTo(-1);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"HALF", "BFLOAT16"})
  void every16BitNumberIsDividedAlike(DataType type) {
    for (int divisor : new int[] {1, 2, 3, 7, 8, 10, 1000, 1 << 16}) {
      int[][] results = {everyNumber(), everyNumber()};

      scalar.divide(type, results[0], divisor, results[0].length);
      vector.divide(type, results[1], divisor, results[1].length);

      assertThat(Arrays.mismatch(results[0], results[1])).as("by %d", divisor).isEqualTo(-1);
    }
  }

  @Test
  void everyPairOfBytesGivesJavasResult() {
    Map<ElementwiseOp, IntBinaryOperator> operators =
        Map.of(
            ElementwiseOp.SUM, Integer::sum,
            ElementwiseOp.PRODUCT, (a, b) -> a * b,
            ElementwiseOp.MIN, Math::min,
            ElementwiseOp.MAX, Math::max);
    operators.forEach(
        (operator, java) -> {
          int[] bytes = packed(1 << 16, i -> i);
          PackedBytes.reduce(operator, bytes, packed(1 << 16, i -> i + (i >> 8)), bytes.length);
          assertThat(bytes)
              .isEqualTo(packed(1 << 16, i -> java.applyAsInt((byte) i, (byte) (i + (i >> 8)))));
        });
  }

  /** Returns bytes, four to an int. */
  private static int[] packed(int count, IntUnaryOperator byteAt) {
    int[] ints = new int[count / 4];
    for (int i = 0; i < count; i++) {
      ints[i / 4] |= (byteAt.applyAsInt(i) & 0xff) << (i % 4 * 8);
    }
    return ints;
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void minimaAndMaximaOfIntegersAreJavas(boolean greater) {
    LongBinaryOperator pick = greater ? Math::max : Math::min;
    long[] edges = {
      Long.MIN_VALUE, Integer.MIN_VALUE, -1, 0, 1, Integer.MAX_VALUE, -2, Long.MAX_VALUE
    };
    long[] a = IntStream.range(0, 64).mapToLong(i -> edges[i / 8]).toArray();
    long[] b = IntStream.range(0, 64).mapToLong(i -> edges[i % 8]).toArray();

    ElementwiseOp operator = greater ? ElementwiseOp.MAX : ElementwiseOp.MIN;
    int[] narrowA = Arrays.stream(a).mapToInt(value -> (int) value).toArray();
    int[] narrowB = Arrays.stream(b).mapToInt(value -> (int) value).toArray();
    int[] ints = narrowA.clone();
    ReductionLoops.apply(operator, ints, narrowB, 64);
    assertThat(IntStream.range(0, 64))
        .allMatch(i -> ints[i] == pick.applyAsLong(narrowA[i], narrowB[i]));

    long[] longs = a.clone();
    ReductionLoops.apply(operator, longs, b, 64);
    assertThat(IntStream.range(0, 64)).allMatch(i -> longs[i] == pick.applyAsLong(a[i], b[i]));
  }

  @Test
  void divisionGivesJavasQuotient() {
    for (int divisor :
        IntStream.concat(
                IntStream.rangeClosed(1, 300),
                IntStream.of(1 << 16, 1 << 20, 999_983, Integer.MAX_VALUE))
            .toArray()) {
      int[] bytes = packed(256, i -> i);
      PackedBytes.divide(bytes, divisor, bytes.length);
      assertThat(bytes).isEqualTo(packed(256, i -> (byte) i / divisor));
      int[] ints = random.ints(256).toArray();
      long[] longs = random.longs(256).toArray();
      // The largest multiples of the divisor, their neighbours, and the ends of the range.
      for (int i = 0; i < 6; i++) {
        ints[i] =
            (i % 2 == 0 ? Integer.MAX_VALUE : Integer.MIN_VALUE) / divisor * divisor + i / 2 - 1;
        longs[i] = (i % 2 == 0 ? Long.MAX_VALUE : Long.MIN_VALUE) / divisor * divisor + i / 2 - 1;
      }
      ints[6] = Integer.MIN_VALUE;
      longs[6] = Long.MIN_VALUE;
      double[] doubles =
          random
              .longs(256)
              .mapToDouble(bits -> Double.longBitsToDouble(bits >>> (bits & 15)))
              .toArray();
      int[] intQuotients = Arrays.stream(ints).map(value -> value / divisor).toArray();
      long[] longQuotients = Arrays.stream(longs).map(value -> value / divisor).toArray();
      double[] doubleQuotients = Arrays.stream(doubles).map(value -> value / divisor).toArray();
      DivisionLoops.divide(ints, divisor, 256);
      DivisionLoops.divide(longs, divisor, 256);
      DivisionLoops.divide(doubles, divisor, 256);
      assertThat(ints).isEqualTo(intQuotients);
      assertThat(longs).isEqualTo(longQuotients);
      assertThat(doubles).isEqualTo(doubleQuotients);
    }
  }
}
