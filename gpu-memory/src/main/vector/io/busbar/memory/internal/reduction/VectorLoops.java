package io.busbar.memory.internal.reduction;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.NE;
import static jdk.incubator.vector.VectorOperators.XOR;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * The loops of {@link VectorKernels}. They use only the methods on arrays, which are the same from
 * Java 17 to 25, and only ints and floats: with a third type, Java 17 no longer inlines the code
 * that the types share.
 *
 * <p>The JIT puts vectors on the heap wherever it stops inlining, which is five times as slow. So
 * each loop widens, computes and rounds without a helper method, though that repeats some lines.
 */
final class VectorLoops {
  private static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;

  // These describe a 16-bit number in the high half of an int.
  private static final int HIGH = 0xffff0000;
  private static final int SIGN = 0x80000000;
  private static final int MAGNITUDE = 0x7fff0000;
  private static final int NAN = 0x7fff0000;
  static final int HALF_INFINITY = 0x7c000000;

  /** Of a float, and so of a bfloat16. */
  static final int INFINITY = 0x7f800000;

  private static final float FLOAT_NAN = Float.intBitsToFloat(NAN);
  private static final int LEAST_NORMAL_HALF = Float.floatToRawIntBits(0x1p-14f);

  /** The float whose half has the bits of infinity. */
  private static final int OVERFLOW = Float.floatToRawIntBits(0x1p16f);

  private VectorLoops() {}

  /**
   * Keeps the lesser numbers, or the greater if {@code flip} is -1. Both types are ordered as
   * integers once the magnitudes of negative numbers are inverted.
   */
  static void select(int flip, int infinity, int[] a, int[] b, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector x = IntVector.fromArray(INTS, a, i);
      IntVector y = IntVector.fromArray(INTS, b, i);
      IntVector lowX = x.lanewise(LSHL, 16);
      IntVector lowY = y.lanewise(LSHL, 16);
      IntVector sizeX = x.and(MAGNITUDE);
      IntVector sizeY = y.and(MAGNITUDE);
      IntVector keyX = sizeX.lanewise(XOR, x.lanewise(ASHR, 31)).lanewise(XOR, flip);
      IntVector keyY = sizeY.lanewise(XOR, y.lanewise(ASHR, 31)).lanewise(XOR, flip);
      IntVector high =
          x.blend(y, keyX.compare(GT, keyY)).blend(NAN, sizeX.max(sizeY).compare(GT, infinity));
      sizeX = lowX.and(MAGNITUDE);
      sizeY = lowY.and(MAGNITUDE);
      keyX = sizeX.lanewise(XOR, lowX.lanewise(ASHR, 31)).lanewise(XOR, flip);
      keyY = sizeY.lanewise(XOR, lowY.lanewise(ASHR, 31)).lanewise(XOR, flip);
      lowX.blend(lowY, keyX.compare(GT, keyY))
          .blend(NAN, sizeX.max(sizeY).compare(GT, infinity))
          .lanewise(LSHR, 16)
          .or(high.and(HIGH))
          .intoArray(a, i);
    }
  }

  static void combineBfloat16(boolean adds, int[] a, int[] b, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector x = IntVector.fromArray(INTS, a, i);
      IntVector y = IntVector.fromArray(INTS, b, i);
      FloatVector lowX = x.lanewise(LSHL, 16).reinterpretAsFloats();
      FloatVector lowY = y.lanewise(LSHL, 16).reinterpretAsFloats();
      FloatVector highX = x.and(HIGH).reinterpretAsFloats();
      FloatVector highY = y.and(HIGH).reinterpretAsFloats();
      FloatVector lows = adds ? lowX.add(lowY) : lowX.mul(lowY);
      FloatVector highs = adds ? highX.add(highY) : highX.mul(highY);
      IntVector low = lows.blend(FLOAT_NAN, lows.compare(NE, lows)).reinterpretAsInts();
      IntVector high = highs.blend(FLOAT_NAN, highs.compare(NE, highs)).reinterpretAsInts();
      low.add(low.lanewise(LSHR, 16).and(1))
          .add(0x7fff)
          .lanewise(LSHR, 16)
          .or(high.add(high.lanewise(LSHR, 16).and(1)).add(0x7fff).and(HIGH))
          .intoArray(a, i);
    }
  }

  static void divideBfloat16(int[] a, float divisor, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector x = IntVector.fromArray(INTS, a, i);
      FloatVector lows = x.lanewise(LSHL, 16).reinterpretAsFloats().div(divisor);
      FloatVector highs = x.and(HIGH).reinterpretAsFloats().div(divisor);
      IntVector low = lows.blend(FLOAT_NAN, lows.compare(NE, lows)).reinterpretAsInts();
      IntVector high = highs.blend(FLOAT_NAN, highs.compare(NE, highs)).reinterpretAsInts();
      low.add(low.lanewise(LSHR, 16).and(1))
          .add(0x7fff)
          .lanewise(LSHR, 16)
          .or(high.add(high.lanewise(LSHR, 16).and(1)).add(0x7fff).and(HIGH))
          .intoArray(a, i);
    }
  }

  /**
   * Computes the high number of each pair of {@code a}, and swaps the two. So a second pass
   * completes the pair. {@code factor} moves the wanted number of {@code b} to the top.
   *
   * <p>Widening raises the exponent so that 31 becomes 255, which keeps infinities and NaNs through
   * the scaling. A subnormal number then has a leading 1 that it should not have. Only for those is
   * {@code 2x - 2^-14} less than x, and is their value. No float is ever subnormal, since Intel's
   * processors are slow on those.
   *
   * <p>Adding a power of two that is 2^13 times as large rounds a number to the precision of a
   * half, whose significand is then in the sum's lowest bits. The exponent field is added to that,
   * so a significand that has been rounded up carries into it.
   */
  static void combineHighHalves(boolean adds, int[] a, int[] b, int factor, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector x = IntVector.fromArray(INTS, a, i);
      IntVector y = IntVector.fromArray(INTS, b, i).mul(factor);
      FloatVector p =
          x.and(MAGNITUDE).lanewise(LSHR, 3).add(224 << 23).reinterpretAsFloats().mul(0x1p-112f);
      FloatVector q =
          y.and(MAGNITUDE).lanewise(LSHR, 3).add(224 << 23).reinterpretAsFloats().mul(0x1p-112f);
      IntVector sizeX = p.add(p).sub(0x1p-14f).reinterpretAsInts().min(p.reinterpretAsInts());
      IntVector sizeY = q.add(q).sub(0x1p-14f).reinterpretAsInts().min(q.reinterpretAsInts());
      FloatVector wideX = sizeX.or(x.and(SIGN)).reinterpretAsFloats();
      FloatVector wideY = sizeY.or(y.and(SIGN)).reinterpretAsFloats();
      IntVector result = (adds ? wideX.add(wideY) : wideX.mul(wideY)).reinterpretAsInts();
      IntVector size = result.and(~SIGN);
      IntVector finite = size.min(OVERFLOW);
      IntVector power = finite.and(INFINITY).max(LEAST_NORMAL_HALF);
      power
          .add(13 << 23)
          .reinterpretAsFloats()
          .add(finite.reinterpretAsFloats())
          .reinterpretAsInts()
          .lanewise(LSHL, 16)
          .add(power.sub(LEAST_NORMAL_HALF).lanewise(LSHL, 3))
          .or(result.and(SIGN))
          .blend(NAN, size.compare(GT, INFINITY))
          .lanewise(LSHR, 16)
          .or(x.lanewise(LSHL, 16))
          .intoArray(a, i);
    }
  }

  /** Widens, rounds and swaps as {@link #combineHighHalves} does. */
  static void divideHighHalves(int[] a, float divisor, int count) {
    for (int i = 0; i < count; i += INTS.length()) {
      IntVector x = IntVector.fromArray(INTS, a, i);
      FloatVector p =
          x.and(MAGNITUDE).lanewise(LSHR, 3).add(224 << 23).reinterpretAsFloats().mul(0x1p-112f);
      IntVector sizeX = p.add(p).sub(0x1p-14f).reinterpretAsInts().min(p.reinterpretAsInts());
      IntVector size = sizeX.reinterpretAsFloats().div(divisor).reinterpretAsInts();
      IntVector finite = size.min(OVERFLOW);
      IntVector power = finite.and(INFINITY).max(LEAST_NORMAL_HALF);
      power
          .add(13 << 23)
          .reinterpretAsFloats()
          .add(finite.reinterpretAsFloats())
          .reinterpretAsInts()
          .lanewise(LSHL, 16)
          .add(power.sub(LEAST_NORMAL_HALF).lanewise(LSHL, 3))
          .or(x.and(SIGN))
          .blend(NAN, size.compare(GT, INFINITY))
          .lanewise(LSHR, 16)
          .or(x.lanewise(LSHL, 16))
          .intoArray(a, i);
    }
  }
}
