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
  private static final ScalarKernels KERNELS = ScalarKernels.fastest();

  private final Map<DataType, Object[]> tiles = new EnumMap<>(DataType.class);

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
    boolean isPacked = type == DataType.BYTE && selects(operator);
    Object[] pair = tilesOf(isPacked ? DataType.INT : type);
    long first = RawMemory.baseOf(pair[0]);
    for (long at = 0; at < bytes; at += tileBytes(type)) {
      int step = (int) Math.min(tileBytes(type), bytes - at);
      RawMemory.UNSAFE.copyMemory(base, target + at, pair[0], first, step);
      RawMemory.UNSAFE.copyMemory(null, operand + at, pair[1], first, step);
      reduce(operator, type, pair[0], pair[1], step / type.bytes());
      RawMemory.UNSAFE.copyMemory(pair[0], first, base, target + at, step);
    }
  }

  /**
   * 16-bit numbers are computed as floats. A float has more than twice the significand bits of
   * either type, so the double rounding gives the same result as rounding once.
   */
  private void reduce(ElementwiseOp operator, DataType type, Object a, Object b, int count) {
    switch (type) {
      case BYTE -> {
        if (selects(operator)) {
          PackedBytes.select(
              operator == ElementwiseOp.MAX, (int[]) a, (int[]) b, intsOf(type, count));
        } else {
          ReductionLoops.apply(operator, (byte[]) a, (byte[]) b, count);
        }
      }
      case LONG -> ReductionLoops.apply(operator, (long[]) a, (long[]) b, count);
      case INT -> ReductionLoops.apply(operator, (int[]) a, (int[]) b, count);
      case FLOAT -> ReductionLoops.apply(operator, (float[]) a, (float[]) b, count);
      case DOUBLE -> ReductionLoops.apply(operator, (double[]) a, (double[]) b, count);
      case HALF, BFLOAT16 -> {
        int pairs = intsOf(type, count);
        float[] result = widened(type, a, 0, pairs);
        ReductionLoops.apply(operator, result, widened(type, b, 1, pairs), 2 * pairs);
        KERNELS.narrow(type, result, (int[]) a, pairs);
      }
    }
  }

  /** Divides each element by a positive number. An integer is rounded towards zero. */
  public void divide(DataType type, @Nullable Object base, long target, long bytes, int divisor) {
    Object tile = tilesOf(type == DataType.BYTE ? DataType.INT : type)[0];
    long first = RawMemory.baseOf(tile);
    for (long at = 0; at < bytes; at += tileBytes(type)) {
      int step = (int) Math.min(tileBytes(type), bytes - at);
      int count = step / type.bytes();
      RawMemory.UNSAFE.copyMemory(base, target + at, tile, first, step);
      switch (type) {
        case BYTE -> PackedBytes.divide((int[]) tile, divisor, intsOf(type, count));
        case INT -> DivisionLoops.divide((int[]) tile, divisor, count);
        case LONG -> DivisionLoops.divide((long[]) tile, divisor, count);
        case FLOAT -> DivisionLoops.divide((float[]) tile, divisor, count);
        case DOUBLE -> DivisionLoops.divide((double[]) tile, divisor, count);
        case HALF, BFLOAT16 -> {
          int pairs = intsOf(type, count);
          float[] result = widened(type, tile, 0, pairs);
          DivisionLoops.divide(result, divisor, 2 * pairs);
          KERNELS.narrow(type, result, (int[]) tile, pairs);
        }
      }
      RawMemory.UNSAFE.copyMemory(tile, first, base, target + at, step);
    }
  }

  /** Returns one of the two float tiles, with the numbers of a tile of pairs. */
  private float[] widened(DataType type, Object tile, int which, int pairs) {
    var floats = (float[]) tilesOf(DataType.FLOAT)[which];
    KERNELS.widen(type, (int[]) tile, floats, pairs);
    return floats;
  }

  /**
   * Returns how many {@code int}s the kernels take for some numbers. The numbers beyond the count
   * are left from earlier calls. They are computed, and not copied out.
   */
  private static int intsOf(DataType type, int count) {
    int ints = (count * type.bytes() + Integer.BYTES - 1) / Integer.BYTES;
    return (ints + ScalarKernels.ALIGNMENT - 1) & -ScalarKernels.ALIGNMENT;
  }

  private static boolean selects(ElementwiseOp operator) {
    return operator == ElementwiseOp.MIN || operator == ElementwiseOp.MAX;
  }

  /** A tile of 16-bit numbers fills one of floats. */
  private static int tileBytes(DataType type) {
    return type.bytes() == Short.BYTES ? TILE_BYTES / 2 : TILE_BYTES;
  }

  private Object[] tilesOf(DataType type) {
    return tiles.computeIfAbsent(type, HostReduction::newTiles);
  }

  private static Object[] newTiles(DataType type) {
    int count = tileBytes(type) / type.bytes();
    return switch (type) {
      case BYTE -> new byte[2][count];
      case INT -> new int[2][count];
      case LONG -> new long[2][count];
      case FLOAT -> new float[2][count];
      case DOUBLE -> new double[2][count];
      case HALF, BFLOAT16 -> new int[2][count / 2];
    };
  }
}
