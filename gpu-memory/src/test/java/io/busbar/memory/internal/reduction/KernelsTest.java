package io.busbar.memory.internal.reduction;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.DataType;
import java.util.Arrays;
import java.util.Random;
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

  @ParameterizedTest
  @EnumSource(names = {"HALF", "BFLOAT16"})
  void every16BitNumberWidensAlike(DataType type) {
    int[] pairs = IntStream.range(0, 1 << 16).map(bits -> bits | ~bits << 16).toArray();
    float[][] floats = new float[2][2 * pairs.length];
    scalar.widen(type, pairs, floats[0], pairs.length);
    vector.widen(type, pairs, floats[1], pairs.length);
    assertThat(Arrays.mismatch(floats[0], floats[1])).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource(names = {"HALF", "BFLOAT16"})
  void floatsAtAndBesideEveryTieNarrowAlike(DataType type) {
    float[] floats = new float[1 << 20];
    for (int offset = -1; offset <= 1; offset++) {
      for (int i = 0; i < floats.length; i++) {
        floats[i] = Float.intBitsToFloat((i << 12) + offset);
      }
      int[][] pairs = {new int[floats.length / 2], random.ints(floats.length / 2).toArray()};
      scalar.narrow(type, floats, pairs[0], pairs[0].length);
      vector.narrow(type, floats, pairs[1], pairs[1].length);
      assertThat(Arrays.mismatch(pairs[0], pairs[1])).isEqualTo(-1);
    }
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
    int[] bytes = packed(1 << 16, i -> i);
    PackedBytes.select(greater, bytes, packed(1 << 16, i -> i >> 8), bytes.length);
    assertThat(bytes)
        .isEqualTo(packed(1 << 16, i -> (int) pick.applyAsLong((byte) i, (byte) (i >> 8))));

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
        IntStream.concat(IntStream.rangeClosed(1, 300), IntStream.of(1 << 16, 1 << 20)).toArray()) {
      int[] bytes = packed(256, i -> i);
      PackedBytes.divide(bytes, divisor, bytes.length);
      assertThat(bytes).isEqualTo(packed(256, i -> (byte) i / divisor));
      int[] ints = IntStream.concat(random.ints(255), IntStream.of(Integer.MIN_VALUE)).toArray();
      long[] longs = random.longs(256).toArray();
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
