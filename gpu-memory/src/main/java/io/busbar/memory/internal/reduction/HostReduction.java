package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.RawMemory;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import sun.misc.Unsafe;

/**
 * Element-wise reduction on the CPU. Targets are given as {@link RawMemory}'s base and offset,
 * operands as addresses, and callers check the bounds.
 *
 * <p>The JIT vectorizes loops over arrays but not over native memory, so the data is copied through
 * tiles: small arrays that stay in the L1 cache. Not thread-safe.
 */
public final class HostReduction {
  private static final int TILE_BYTES = 8 << 10;

  private final Map<DataType, Object[]> tiles = new EnumMap<>(DataType.class);

  /** Float tiles, in which HALF and BFLOAT16 are computed. */
  private float[][] wide = {};

  /** Sets {@code target[i] = target[i] operator operand[i]}. */
  public void reduce(
      ElementwiseOp operator,
      DataType type,
      @Nullable Object base,
      long target,
      long operand,
      long bytes) {
    if (operator == ElementwiseOp.SUM && type == DataType.DOUBLE && base == null) {
      addDoubles(target, operand, bytes);
    } else if (operator == ElementwiseOp.SUM
        && type == DataType.DOUBLE
        && base instanceof double[] array) {
      addDoubles(array, target, operand, bytes);
    } else {
      reduceInTiles(operator, type, base, target, operand, bytes);
    }
  }

  /**
   * A SIMD register holds so few doubles that a scalar loop is faster than copying through tiles.
   */
  private static void addDoubles(long target, long operand, long bytes) {
    Unsafe memory = RawMemory.UNSAFE;
    long at = 0;
    for (; at + 32 <= bytes; at += 32) {
      long to = target + at;
      long from = operand + at;
      double first = memory.getDouble(to) + memory.getDouble(from);
      double second = memory.getDouble(to + 8) + memory.getDouble(from + 8);
      double third = memory.getDouble(to + 16) + memory.getDouble(from + 16);
      double fourth = memory.getDouble(to + 24) + memory.getDouble(from + 24);
      memory.putDouble(to, first);
      memory.putDouble(to + 8, second);
      memory.putDouble(to + 16, third);
      memory.putDouble(to + 24, fourth);
    }
    for (; at < bytes; at += Double.BYTES) {
      memory.putDouble(target + at, memory.getDouble(target + at) + memory.getDouble(operand + at));
    }
  }

  private static void addDoubles(double[] array, long target, long operand, long bytes) {
    int first = (int) ((target - Unsafe.ARRAY_DOUBLE_BASE_OFFSET) / Double.BYTES);
    int count = (int) (bytes / Double.BYTES);
    for (int i = 0; i < count; i++) {
      array[first + i] += RawMemory.UNSAFE.getDouble(operand + (long) i * Double.BYTES);
    }
  }

  private void reduceInTiles(
      ElementwiseOp operator,
      DataType type,
      @Nullable Object base,
      long target,
      long operand,
      long bytes) {
    Object[] pair = tiles.computeIfAbsent(type, HostReduction::newTiles);
    long first = RawMemory.baseOf(pair[0]);
    for (long at = 0; at < bytes; at += TILE_BYTES) {
      int step = (int) Math.min(TILE_BYTES, bytes - at);
      int count = step / type.bytes();
      RawMemory.UNSAFE.copyMemory(base, target + at, pair[0], first, step);
      RawMemory.UNSAFE.copyMemory(null, operand + at, pair[1], first, step);
      switch (type) {
        case BYTE -> ReductionLoops.apply(operator, (byte[]) pair[0], (byte[]) pair[1], count);
        case INT -> ReductionLoops.apply(operator, (int[]) pair[0], (int[]) pair[1], count);
        case LONG -> ReductionLoops.apply(operator, (long[]) pair[0], (long[]) pair[1], count);
        case FLOAT -> ReductionLoops.apply(operator, (float[]) pair[0], (float[]) pair[1], count);
        case DOUBLE ->
            ReductionLoops.apply(operator, (double[]) pair[0], (double[]) pair[1], count);
        case HALF, BFLOAT16 ->
            applyWidened(operator, type, (short[]) pair[0], (short[]) pair[1], count);
      }
      RawMemory.UNSAFE.copyMemory(pair[0], first, base, target + at, step);
    }
  }

  /** Divides each element. An integer is rounded towards zero. */
  public static void divide(
      DataType type, @Nullable Object base, long target, long bytes, int divisor) {
    Unsafe memory = RawMemory.UNSAFE;
    for (long at = target; at < target + bytes; at += type.bytes()) {
      switch (type) {
        case BYTE -> memory.putByte(base, at, (byte) (memory.getByte(base, at) / divisor));
        case INT -> memory.putInt(base, at, memory.getInt(base, at) / divisor);
        case LONG -> memory.putLong(base, at, memory.getLong(base, at) / divisor);
        case FLOAT -> memory.putFloat(base, at, memory.getFloat(base, at) / divisor);
        case DOUBLE -> memory.putDouble(base, at, memory.getDouble(base, at) / divisor);
        case HALF, BFLOAT16 ->
            memory.putShort(
                base, at, narrow(type, widen(type, memory.getShort(base, at)) / divisor));
      }
    }
  }

  /**
   * Computes in floats. A float has more than twice the significand bits of either type, so the
   * double rounding gives the same result as rounding once.
   */
  private void applyWidened(
      ElementwiseOp operator, DataType type, short[] a, short[] b, int count) {
    if (wide.length == 0) {
      wide = new float[2][a.length];
    }
    for (int i = 0; i < count; i++) {
      wide[0][i] = widen(type, a[i]);
      wide[1][i] = widen(type, b[i]);
    }
    ReductionLoops.apply(operator, wide[0], wide[1], count);
    for (int i = 0; i < count; i++) {
      a[i] = narrow(type, wide[0][i]);
    }
  }

  private static float widen(DataType type, short bits) {
    return type == DataType.HALF ? HalfFloats.fromHalf(bits) : HalfFloats.fromBfloat16(bits);
  }

  private static short narrow(DataType type, float value) {
    return type == DataType.HALF ? HalfFloats.toHalf(value) : HalfFloats.toBfloat16(value);
  }

  private static Object[] newTiles(DataType type) {
    int count = TILE_BYTES / type.bytes();
    return switch (type) {
      case BYTE -> new byte[2][count];
      case INT -> new int[2][count];
      case LONG -> new long[2][count];
      case FLOAT -> new float[2][count];
      case DOUBLE -> new double[2][count];
      case HALF, BFLOAT16 -> new short[2][count];
    };
  }
}
