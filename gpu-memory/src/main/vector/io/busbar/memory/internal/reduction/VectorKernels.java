package io.busbar.memory.internal.reduction;

import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;

import io.busbar.memory.DataType;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * The vector twin of {@link ScalarKernels}. It uses only the methods on arrays, which are the same
 * from Java 17 to 25. Each loop is a small method of its own that passes no vector to another,
 * since the JIT puts vectors on the heap wherever it stops inlining.
 *
 * <p>It holds only what the JIT cannot vectorize by itself. With a third element type, or with more
 * loops, Java 17 no longer inlines the code that they share, and these become several times slower.
 */
public final class VectorKernels extends ScalarKernels {
  private static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;
  private static final VectorSpecies<Float> FLOATS = INTS.withLanes(float.class);

  private static final int NAN = 0x7fff;
  private static final int FLOAT_INFINITY = 0x7f800000;
  private static final int SIGN = Integer.MIN_VALUE;
  private static final int LEAST_NORMAL_HALF = Float.floatToRawIntBits(0x1p-14f);

  /** The float whose half has the bits of infinity. */
  private static final int OVERFLOW = Float.floatToRawIntBits(0x1p16f);

  @Override
  void widen(DataType type, int[] pairs, float[] floats, int count) {
    if (type == DataType.BFLOAT16) {
      widenBfloat16(pairs, floats, count);
    } else {
      widenHalf(pairs, 1 << 16, floats, 0, count);
      widenHalf(pairs, 1, floats, count, count);
    }
  }

  @Override
  void narrow(DataType type, float[] floats, int[] pairs, int count) {
    if (type == DataType.BFLOAT16) {
      roundToBfloat16(floats, 2 * count);
    } else {
      roundToHalf(floats, 2 * count);
    }
    pack(floats, pairs, count);
  }

  private static void widenBfloat16(int[] pairs, float[] floats, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector both = IntVector.fromArray(INTS, pairs, i);
      both.lanewise(LSHL, 16).reinterpretAsFloats().intoArray(floats, i);
      both.and(0xffff0000).reinterpretAsFloats().intoArray(floats, count + i);
    }
  }

  /**
   * {@code factor} moves the wanted number of a pair to the top. Its exponent is raised so that 31
   * becomes 255, which keeps infinities and NaNs through the scaling. A subnormal number then has a
   * leading 1 that it should not have. Only for those is {@code 2x - 2^-14} less than x, and is
   * their value.
   */
  private static void widenHalf(int[] pairs, int factor, float[] floats, int start, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector top = IntVector.fromArray(INTS, pairs, i).mul(factor);
      FloatVector x =
          top.and(0x7fff0000).lanewise(LSHR, 3).add(224 << 23).reinterpretAsFloats().mul(0x1p-112f);
      x.add(x)
          .sub(0x1p-14f)
          .reinterpretAsInts()
          .min(x.reinterpretAsInts())
          .or(top.and(SIGN))
          .reinterpretAsFloats()
          .intoArray(floats, start + i);
    }
  }

  /** Leaves each result in the top 16 bits of its float. */
  private static void roundToBfloat16(float[] floats, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector bits = FloatVector.fromArray(FLOATS, floats, i).reinterpretAsInts();
      bits.add(bits.lanewise(LSHR, 16).and(1))
          .add(0x7fff)
          .blend(NAN << 16, bits.and(~SIGN).compare(GT, FLOAT_INFINITY))
          .reinterpretAsFloats()
          .intoArray(floats, i);
    }
  }

  /**
   * As {@link #roundToBfloat16}. Adding a power of two that is 2^13 times as large rounds a number
   * to the precision of a half, whose significand is then in the sum's lowest bits. The exponent
   * field is added to that, so a significand that has been rounded up carries into it.
   */
  private static void roundToHalf(float[] floats, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector bits = FloatVector.fromArray(FLOATS, floats, i).reinterpretAsInts();
      IntVector magnitude = bits.and(~SIGN);
      IntVector finite = magnitude.min(OVERFLOW);
      IntVector power = finite.and(FLOAT_INFINITY).max(LEAST_NORMAL_HALF);
      IntVector sum =
          power
              .add(13 << 23)
              .reinterpretAsFloats()
              .add(finite.reinterpretAsFloats())
              .reinterpretAsInts();
      sum.lanewise(LSHL, 16)
          .add(power.sub(LEAST_NORMAL_HALF).lanewise(LSHL, 3))
          .or(bits.and(SIGN))
          .blend(NAN << 16, magnitude.compare(GT, FLOAT_INFINITY))
          .reinterpretAsFloats()
          .intoArray(floats, i);
    }
  }

  private static void pack(float[] floats, int[] pairs, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector low = FloatVector.fromArray(FLOATS, floats, i).reinterpretAsInts();
      IntVector high = FloatVector.fromArray(FLOATS, floats, count + i).reinterpretAsInts();
      low.lanewise(LSHR, 16).or(high.and(0xffff0000)).intoArray(pairs, i);
    }
  }
}
