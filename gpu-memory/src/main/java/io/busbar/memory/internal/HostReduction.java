package io.busbar.memory.internal;

import io.busbar.memory.DataType;
import java.util.EnumMap;
import java.util.Map;

/**
 * Element-wise reduction on the CPU.
 *
 * <p>The JIT vectorizes loops over arrays but not over native memory, so the operands pass through
 * small arrays that stay in the first-level cache. Not thread-safe.
 */
public final class HostReduction {
  private static final int TILE_BYTES = 8 << 10;

  private final Map<DataType, Object[]> tiles = new EnumMap<>(DataType.class);

  /** Sets {@code target[i] = target[i] operator operand[i]} for all of {@code target}. */
  public void reduce(Operator operator, DataType type, PooledBuffer target, PooledBuffer operand) {
    Object[] pair = tiles.computeIfAbsent(type, t -> new Object[] {newTile(t), newTile(t)});
    for (long at = 0; at < target.length(); at += TILE_BYTES) {
      int bytes = (int) Math.min(TILE_BYTES, target.length() - at);
      int count = bytes / type.bytes();
      target.copyToArray(at, pair[0], 0, bytes);
      operand.copyToArray(at, pair[1], 0, bytes);
      switch (type) {
        case INT -> reduce(operator, (int[]) pair[0], (int[]) pair[1], count);
        case LONG -> reduce(operator, (long[]) pair[0], (long[]) pair[1], count);
        case FLOAT -> reduce(operator, (float[]) pair[0], (float[]) pair[1], count);
        case DOUBLE -> reduce(operator, (double[]) pair[0], (double[]) pair[1], count);
      }
      target.copyFromArray(at, pair[0], 0, bytes);
    }
  }

  private static void reduce(Operator operator, int[] a, int[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] += b[i];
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
    }
  }

  private static void reduce(Operator operator, long[] a, long[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] += b[i];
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
    }
  }

  private static void reduce(Operator operator, float[] a, float[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] += b[i];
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
    }
  }

  private static void reduce(Operator operator, double[] a, double[] b, int count) {
    switch (operator) {
      case SUM -> {
        for (int i = 0; i < count; i++) {
          a[i] += b[i];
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
    }
  }

  private static Object newTile(DataType type) {
    int count = TILE_BYTES / type.bytes();
    return switch (type) {
      case INT -> new int[count];
      case LONG -> new long[count];
      case FLOAT -> new float[count];
      case DOUBLE -> new double[count];
    };
  }
}
