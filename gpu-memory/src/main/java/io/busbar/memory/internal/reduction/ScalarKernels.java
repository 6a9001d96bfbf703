package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.VectorApi;

/**
 * The loops that the JIT does not vectorize by itself: conversions between 16-bit numbers and
 * floats, comparisons of integers, and the division of bytes. Its subclass {@code VectorKernels}
 * gives the same bits through {@code jdk.incubator.vector}.
 *
 * <p>16-bit numbers come in pairs, each pair in an {@code int}. As floats, the low ones of {@code
 * n} pairs come first, and then the high ones.
 */
class ScalarKernels {
  /**
   * Divides two magnitudes of up to 128, in the halves of an {@code int}, by one multiplication.
   *
   * @param mask the bits that the quotients may have after the shift
   */
  record ByteDivisor(int factor, int shift, int mask) {
    static ByteDivisor of(int divisor) {
      int bounded = Math.min(divisor, 129); // All larger ones give 0 too.
      int shift = 7 + Integer.SIZE - Integer.numberOfLeadingZeros(bounded - 1);
      return new ByteDivisor(((1 << shift) - 1) / bounded + 1, shift, (0xffff >>> shift) * 0x10001);
    }
  }

  /** Counts of {@code int}s are multiples of this. It covers the widest vectors. */
  static final int ALIGNMENT = 64;

  /** The sign bits of the four bytes in an {@code int}. */
  static final int BYTE_SIGNS = 0x80808080;

  static ScalarKernels fastest() {
    return VectorApi.isFast() ? vector() : new ScalarKernels();
  }

  static ScalarKernels vector() {
    return VectorApi.load(ScalarKernels.class, "VectorKernels");
  }

  /** Keeps the lesser of each two in {@code a}, or the greater. */
  void select(boolean greater, int[] a, int[] b, int count) {
    for (int i = 0; i < count; i++) {
      a[i] = greater ? Math.max(a[i], b[i]) : Math.min(a[i], b[i]);
    }
  }

  /** As {@link #select}, for the four signed bytes in each {@code int}. */
  void selectBytes(boolean greater, int[] a, int[] b, int count) {
    int flip = greater ? -1 : 0;
    for (int i = 0; i < count; i++) {
      int differing = a[i] ^ b[i];
      int byLowBits = (a[i] | BYTE_SIGNS) - (b[i] & ~BYTE_SIGNS);
      int atLeast = ((differing & b[i]) | (~differing & byLowBits)) & BYTE_SIGNS;
      a[i] ^= differing & (((atLeast << 1) - (atLeast >>> 7)) ^ flip);
    }
  }

  /** Divides the four signed bytes in each {@code int}, and rounds towards zero. */
  void divideBytes(int[] a, ByteDivisor by, int count) {
    for (int i = 0; i < count; i++) {
      int signs = (a[i] & BYTE_SIGNS) >>> 7;
      int negative = (signs << 8) - signs;
      int magnitudes = (a[i] ^ negative) + signs;
      int even = (((magnitudes & 0x00ff00ff) * by.factor()) >>> by.shift()) & by.mask();
      int odd = ((((magnitudes >>> 8) & 0x00ff00ff) * by.factor()) >>> by.shift()) & by.mask();
      int quotients = even | (odd << 8);
      a[i] = quotients ^ (negative & (quotients ^ (BYTE_SIGNS - quotients) ^ BYTE_SIGNS));
    }
  }

  void widen(DataType type, int[] pairs, float[] floats, int count) {
    for (int i = 0; i < count; i++) {
      floats[i] = widen(type, (short) pairs[i]);
      floats[count + i] = widen(type, (short) (pairs[i] >>> 16));
    }
  }

  /** It may overwrite the floats. */
  void narrow(DataType type, float[] floats, int[] pairs, int count) {
    for (int i = 0; i < count; i++) {
      pairs[i] = (narrow(type, floats[i]) & 0xffff) | narrow(type, floats[count + i]) << 16;
    }
  }

  private static float widen(DataType type, short bits) {
    return type == DataType.HALF ? HalfFloats.fromHalf(bits) : HalfFloats.fromBfloat16(bits);
  }

  private static short narrow(DataType type, float value) {
    return type == DataType.HALF ? HalfFloats.toHalf(value) : HalfFloats.toBfloat16(value);
  }
}
