package io.busbar.memory.internal.reduction;

/**
 * Divides each element by a positive number. An integer is rounded towards zero. A power of two
 * takes a shift or a multiplication, which gives the same bits and which the JIT vectorizes.
 */
final class DivisionLoops {
  private DivisionLoops() {}

  static void divide(int[] a, int divisor, int count) {
    int shift = Integer.numberOfTrailingZeros(divisor);
    if (divisor == 1 << shift) {
      for (int i = 0; i < count; i++) {
        a[i] = (a[i] + ((a[i] >> 31) & (divisor - 1))) >> shift;
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] /= divisor;
      }
    }
  }

  static void divide(long[] a, int divisor, int count) {
    int shift = Integer.numberOfTrailingZeros(divisor);
    if (divisor == 1 << shift) {
      long mask = divisor - 1L;
      for (int i = 0; i < count; i++) {
        a[i] = (a[i] + ((a[i] >> 63) & mask)) >> shift;
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] /= divisor;
      }
    }
  }

  static void divide(float[] a, int divisor, int count) {
    float by = divisor;
    if (Integer.bitCount(divisor) == 1) {
      float reciprocal = 1 / by;
      for (int i = 0; i < count; i++) {
        a[i] *= reciprocal;
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] /= by;
      }
    }
  }

  static void divide(double[] a, int divisor, int count) {
    double by = divisor;
    if (Integer.bitCount(divisor) == 1) {
      double reciprocal = 1 / by;
      for (int i = 0; i < count; i++) {
        a[i] *= reciprocal;
      }
    } else {
      for (int i = 0; i < count; i++) {
        a[i] /= by;
      }
    }
  }
}
