package io.busbar.memory.internal.reduction;

/**
 * Computes {@code a[i] = a[i] operator b[i]}. Each type and operator has its own simple loop, so
 * that the JIT vectorizes it.
 */
final class ReductionLoops {
  private ReductionLoops() {}

  static void apply(ElementwiseOp operator, byte[] a, byte[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] + b[i]);
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] * b[i]);
        }
      }
      case MIN, MAX -> throw new IllegalArgumentException(operator + " is among the kernels.");
      case AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] & b[i]);
        }
      }
      case OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] | b[i]);
        }
      }
      case XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = (byte) (a[i] ^ b[i]);
        }
      }
    }
  }

  static void apply(ElementwiseOp operator, int[] a, int[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * b[i];
        }
      }
      case MIN, MAX -> throw new IllegalArgumentException(operator + " is among the kernels.");
      case AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] & b[i];
        }
      }
      case OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] | b[i];
        }
      }
      case XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] ^ b[i];
        }
      }
    }
  }

  static void apply(ElementwiseOp operator, long[] a, long[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * b[i];
        }
      }
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = b[i] ^ ((a[i] ^ b[i]) & isLess(a[i], b[i]));
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] ^= (a[i] ^ b[i]) & isLess(a[i], b[i]);
        }
      }
      case AND -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] & b[i];
        }
      }
      case OR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] | b[i];
        }
      }
      case XOR -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] ^ b[i];
        }
      }
    }
  }

  /** Returns -1 or 0. Java 17 vectorizes this, and not {@code Math.min} of longs. */
  private static long isLess(long a, long b) {
    long difference = a - b;
    return (difference ^ ((a ^ b) & (difference ^ a))) >> 63;
  }

  static void apply(ElementwiseOp operator, float[] a, float[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * b[i];
        }
      }
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.min(a[i], b[i]);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i], b[i]);
        }
      }
      case AND, OR, XOR -> throw new IllegalArgumentException(operator + " needs integers.");
    }
  }

  static void apply(ElementwiseOp operator, double[] a, double[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] + b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] = a[i] * b[i];
        }
      }
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.min(a[i], b[i]);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i], b[i]);
        }
      }
      case AND, OR, XOR -> throw new IllegalArgumentException(operator + " needs integers.");
    }
  }
}
