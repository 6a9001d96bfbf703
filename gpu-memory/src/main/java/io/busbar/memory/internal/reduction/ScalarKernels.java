package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.VectorApi;

/**
 * Converts 16-bit numbers to floats and back, which the JIT does not vectorize by itself. Its
 * subclass {@code VectorKernels} gives the same bits through {@code jdk.incubator.vector}.
 *
 * <p>16-bit numbers come in pairs, each pair in an {@code int}. As floats, the low ones of {@code
 * n} pairs come first, and then the high ones.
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
