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

  /**
   * Sets {@code target[i] = (target[i] operator operand[i]) / divisor}, in one pass over the
   * memory. The result is that of dividing afterwards.
   */
  public void reduce(
      ElementwiseOp operator,
      DataType type,
      @Nullable Object base,
      long target,
      long operand,
      long bytes,
      int divisor) {
    boolean addsDoubles = operator == ElementwiseOp.SUM && type == DataType.DOUBLE && divisor == 1;
    if (addsDoubles && base == null) {
      addDoubles(target, operand, bytes);
    } else if (addsDoubles && base instanceof double[] array) {
      addDoubles(array, target, operand, bytes);
    } else {
      reduceInTiles(operator, type, base, target, operand, bytes, divisor);
    }
  }

  /** Divides each element by a positive number. An integer is rounded towards zero. */
  public void divide(DataType type, @Nullable Object base, long target, long bytes, int divisor) {
    Object tile = tilesOf(type)[0];
    long first = RawMemory.baseOf(tile);
    for (long at = 0; at < bytes; at += TILE_BYTES) {
      int step = (int) Math.min(TILE_BYTES, bytes - at);
      RawMemory.UNSAFE.copyMemory(base, target + at, tile, first, step);
      divideTile(type, tile, divisor, step / type.bytes());
      RawMemory.UNSAFE.copyMemory(tile, first, base, target + at, step);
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
      long bytes,
      int divisor) {
    Object[] pair = tilesOf(type);
    long first = RawMemory.baseOf(pair[0]);
    for (long at = 0; at < bytes; at += TILE_BYTES) {
      int step = (int) Math.min(TILE_BYTES, bytes - at);
      RawMemory.UNSAFE.copyMemory(base, target + at, pair[0], first, step);
      RawMemory.UNSAFE.copyMemory(null, operand + at, pair[1], first, step);
      reduceTile(operator, type, pair[0], pair[1], step / type.bytes());
      if (divisor != 1) {
        divideTile(type, pair[0], divisor, step / type.bytes());
      }
      RawMemory.UNSAFE.copyMemory(pair[0], first, base, target + at, step);
    }
  }

  private static void reduceTile(
      ElementwiseOp operator, DataType type, Object a, Object b, int count) {
    switch (type) {
      case BYTE -> PackedBytes.reduce(operator, (int[]) a, (int[]) b, intsOf(type, count));
      case INT -> ReductionLoops.apply(operator, (int[]) a, (int[]) b, count);
      case LONG -> ReductionLoops.apply(operator, (long[]) a, (long[]) b, count);
      case FLOAT -> ReductionLoops.apply(operator, (float[]) a, (float[]) b, count);
      case DOUBLE -> ReductionLoops.apply(operator, (double[]) a, (double[]) b, count);
      case HALF, BFLOAT16 ->
          KERNELS.reduce(operator, type, (int[]) a, (int[]) b, intsOf(type, count));
    }
  }

  private static void divideTile(DataType type, Object tile, int divisor, int count) {
    switch (type) {
      case BYTE -> PackedBytes.divide((int[]) tile, divisor, intsOf(type, count));
      case INT -> DivisionLoops.divide((int[]) tile, divisor, count);
      case LONG -> DivisionLoops.divide((long[]) tile, divisor, count);
      case FLOAT -> DivisionLoops.divide((float[]) tile, divisor, count);
      case DOUBLE -> DivisionLoops.divide((double[]) tile, divisor, count);
      case HALF, BFLOAT16 -> KERNELS.divide(type, (int[]) tile, divisor, intsOf(type, count));
    }
  }

  /**
   * Returns how many {@code int}s the kernels take for some numbers. The numbers beyond the count
   * are left from earlier calls. They are computed, and not copied out.
   */
  private static int intsOf(DataType type, int count) {
    int ints = (count * type.bytes() + Integer.BYTES - 1) / Integer.BYTES;
    return (ints + ScalarKernels.ALIGNMENT - 1) & -ScalarKernels.ALIGNMENT;
  }

  private Object[] tilesOf(DataType type) {
    return tiles.computeIfAbsent(type, HostReduction::newTiles);
  }

  private static Object[] newTiles(DataType type) {
    return switch (type) {
      case BYTE, HALF, BFLOAT16, INT -> new int[2][TILE_BYTES / Integer.BYTES];
      case LONG -> new long[2][TILE_BYTES / Long.BYTES];
      case FLOAT -> new float[2][TILE_BYTES / Float.BYTES];
      case DOUBLE -> new double[2][TILE_BYTES / Double.BYTES];
    };
  }
}
