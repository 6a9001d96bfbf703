package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.VectorApi;

/**
 * Computes on 16-bit floating-point numbers, which the JIT does not vectorize by itself. Its
 * subclass {@code VectorKernels} gives the same bits through {@code jdk.incubator.vector}.
 *
 * <p>The numbers come in pairs, each pair in an {@code int}, and are computed as floats. A float
 * has more than twice the significand bits of either type, so rounding twice gives the same result
 * as rounding once.
 */
class ScalarKernels {
  /** Counts of pairs are multiples of this. It covers the widest vectors. */
  static final int ALIGNMENT = 64;

  static ScalarKernels fastest() {
    return VectorApi.isFast() ? vector() : new ScalarKernels();
  }

  static ScalarKernels vector() {
    return VectorApi.load(ScalarKernels.class, "VectorKernels");
  }

  /** Sets {@code a[i] = a[i] operator b[i]} for each number of so many pairs. */
  void reduce(ElementwiseOp operator, DataType type, int[] a, int[] b, int count) {
    for (int i = 0; i < count; i++) {
      float low = apply(operator, widen(type, a[i]), widen(type, b[i]));
      float high = apply(operator, widen(type, a[i] >>> 16), widen(type, b[i] >>> 16));
      a[i] = narrow(type, low) | narrow(type, high) << 16;
    }
  }

  /** Divides each number of so many pairs by a positive number. */
  void divide(DataType type, int[] a, int divisor, int count) {
    for (int i = 0; i < count; i++) {
      float low = widen(type, a[i]) / divisor;
      float high = widen(type, a[i] >>> 16) / divisor;
      a[i] = narrow(type, low) | narrow(type, high) << 16;
    }
  }

  private static float apply(ElementwiseOp operator, float a, float b) {
    return switch (operator) {
      case SUM -> a + b;
      case PRODUCT -> a * b;
      case MIN -> Math.min(a, b);
      case MAX -> Math.max(a, b);
      case AND, OR, XOR -> throw new IllegalArgumentException(operator + " needs integers.");
    };
  }

  private static float widen(DataType type, int bits) {
    return type == DataType.HALF
        ? HalfFloats.fromHalf((short) bits)
        : HalfFloats.fromBfloat16((short) bits);
  }

  private static int narrow(DataType type, float value) {
    return Short.toUnsignedInt(
        type == DataType.HALF ? HalfFloats.toHalf(value) : HalfFloats.toBfloat16(value));
  }
}
