package io.busbar.memory.internal.reduction;

/**
 * Computes {@code a[i] = a[i] operator b[i]}. Each type and operator has its own simple loop, so
 * that the JIT vectorizes it.
 */
final class ReductionLoops {
  private ReductionLoops() {}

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
      case MIN, MAX -> select(operator == ElementwiseOp.MAX, a, b, count);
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
      case MIN, MAX -> select(operator == ElementwiseOp.MAX, a, b, count);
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

  /** Keeps the lesser or the greater. Java 17 vectorizes this, and not {@code Math.min}. */
  private static void select(boolean greater, int[] a, int[] b, int count) {
    int flip = greater ? -1 : 0;
    for (int i = 0; i < count; i++) {
      int differing = a[i] ^ b[i];
      int difference = a[i] - b[i];
      int isLess = -((difference ^ (differing & (difference ^ a[i]))) >>> 31);
      a[i] = b[i] ^ (differing & (isLess ^ flip));
    }
  }

  private static void select(boolean greater, long[] a, long[] b, int count) {
    long flip = greater ? -1 : 0;
    for (int i = 0; i < count; i++) {
      long differing = a[i] ^ b[i];
      long difference = a[i] - b[i];
      long isLess = -((difference ^ (differing & (difference ^ a[i]))) >>> 63);
      a[i] = b[i] ^ (differing & (isLess ^ flip));
    }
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
