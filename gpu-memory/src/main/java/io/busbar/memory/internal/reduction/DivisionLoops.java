package io.busbar.memory.internal.reduction;

/**
 * Divides each element by a positive number. An integer is rounded towards zero. A power of two
 * takes a shift or a multiplication, which gives the same bits and which the JIT vectorizes. Other
 * divisors of integers take a multiplication by a reciprocal (Granlund and Montgomery, 1994).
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
      int bits = Integer.SIZE + log2(divisor);
      long reciprocal = (1L << bits) / divisor + 1;
      for (int i = 0; i < count; i++) {
        a[i] = (int) ((a[i] * reciprocal) >> bits) - (a[i] >> 31);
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
      // The reciprocal has 64 bits. As a long it is 2^64 too small, so the number is added.
      int log = log2(divisor);
      long first = 1L << (Integer.SIZE + log);
      long reciprocal = ((first / divisor) << 32) + ((first % divisor) << 32) / divisor + 1;
      for (int i = 0; i < count; i++) {
        a[i] = ((Math.multiplyHigh(a[i], reciprocal) + a[i]) >> log) - (a[i] >> 63);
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

  /** Rounds down. */
  private static int log2(int number) {
    return Integer.SIZE - 1 - Integer.numberOfLeadingZeros(number);
  }
}
