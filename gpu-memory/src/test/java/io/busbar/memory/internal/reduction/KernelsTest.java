package io.busbar.memory.internal.reduction;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.DataType;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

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

  @Test
  void divisionGivesJavasQuotient() {
    for (int divisor :
        IntStream.concat(IntStream.rangeClosed(1, 300), IntStream.of(1 << 16, 1 << 20)).toArray()) {
      byte[] bytes = new byte[256];
      IntStream.range(0, 256).forEach(i -> bytes[i] = (byte) i);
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
      DivisionLoops.divide(bytes, divisor, 256);
      DivisionLoops.divide(ints, divisor, 256);
      DivisionLoops.divide(longs, divisor, 256);
      DivisionLoops.divide(doubles, divisor, 256);
      assertThat(IntStream.range(0, 256).filter(i -> bytes[i] != (byte) i / divisor)).isEmpty();
      assertThat(ints).isEqualTo(intQuotients);
      assertThat(longs).isEqualTo(longQuotients);
      assertThat(doubles).isEqualTo(doubleQuotients);
    }
  }
}
