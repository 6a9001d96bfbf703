package io.busbar.memory.internal.reduction;

/** Computes on four signed bytes in each {@code int}, in loops that the JIT vectorizes. */
final class PackedBytes {
  private static final int BYTE_SIGNS = 0x80808080;

  private PackedBytes() {}

  /** Sets {@code a[i] = a[i] operator b[i]} for each byte of so many ints. */
  static void reduce(ElementwiseOp operator, int[] a, int[] b, int count) {
    switch (operator) {
      case SUM -> add(a, b, count);
      case PRODUCT -> multiply(a, b, count);
      case MIN, MAX -> select(operator == ElementwiseOp.MAX, a, b, count);
      case AND, OR, XOR -> ReductionLoops.apply(operator, a, b, count);
    }
  }

  /** The sign bits are added apart, so that no carry leaves its byte. */
  private static void add(int[] a, int[] b, int count) {
    for (int i = 0; i < count; i++) {
      a[i] = ((a[i] & ~BYTE_SIGNS) + (b[i] & ~BYTE_SIGNS)) ^ ((a[i] ^ b[i]) & BYTE_SIGNS);
    }
  }

  private static void multiply(int[] a, int[] b, int count) {
    for (int i = 0; i < count; i++) {
      int x = a[i];
      int y = b[i];
      a[i] =
          ((x * y) & 0xff)
              | (((x & 0xff00) * (y >>> 8)) & 0xff00)
              | (((x & 0xff0000) * (y >>> 16)) & 0xff0000)
              | ((x & 0xff000000) * (y >>> 24));
    }
  }

  /** Keeps the lesser of each two bytes in {@code a}, or the greater. */
  private static void select(boolean greater, int[] a, int[] b, int count) {
    int flip = greater ? -1 : 0;
    for (int i = 0; i < count; i++) {
      int differing = a[i] ^ b[i];
      int byLowBits = (a[i] | BYTE_SIGNS) - (b[i] & ~BYTE_SIGNS);
      int atLeast = ((differing & b[i]) | (~differing & byLowBits)) & BYTE_SIGNS;
      a[i] ^= differing & (((atLeast << 1) - (atLeast >>> 7)) ^ flip);
    }
  }

  /**
   * Divides each byte, and rounds towards zero. One multiplication divides two magnitudes, in the
   * halves of an {@code int}.
   */
  static void divide(int[] a, int divisor, int count) {
    int bounded = Math.min(divisor, 129); // All larger ones give 0 too.
    int shift = 7 + Integer.SIZE - Integer.numberOfLeadingZeros(bounded - 1);
    int factor = ((1 << shift) - 1) / bounded + 1;
    int mask = (0xffff >>> shift) * 0x10001;
    for (int i = 0; i < count; i++) {
      int signs = (a[i] & BYTE_SIGNS) >>> 7;
      int negative = (signs << 8) - signs;
      int magnitudes = (a[i] ^ negative) + signs;
      int even = (((magnitudes & 0x00ff00ff) * factor) >>> shift) & mask;
      int odd = ((((magnitudes >>> 8) & 0x00ff00ff) * factor) >>> shift) & mask;
      int quotients = even | (odd << 8);
      a[i] = quotients ^ (negative & (quotients ^ (BYTE_SIGNS - quotients) ^ BYTE_SIGNS));
    }
  }
}
