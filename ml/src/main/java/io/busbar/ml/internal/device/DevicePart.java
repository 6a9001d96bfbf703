package io.busbar.ml.internal.device;

import io.busbar.memory.internal.pool.Pool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Origin;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** One partition in device memory, as {@code ml.cu} reads it: all dense, or all compressed. */
final class DevicePart implements AutoCloseable {
  /** From this density on, zeros cost less than the atomic additions that compressed rows need. */
  private static final double DENSE = 0.1;

  final int rows;
  final int width;
  final boolean dense;

  /** How many values there is room for. */
  private final long valueCount;

  /** Labels | weights | starts | values | columns. Dense rows have no starts and no columns. */
  private final PooledBuffer memory;

  private DevicePart(int rows, int width, boolean dense, long valueCount, PooledBuffer memory) {
    this.rows = rows;
    this.width = width;
    this.dense = dense;
    this.valueCount = valueCount;
    this.memory = memory;
  }

  /** Returns room for a partition less an origin, or null if the GPU has none. */
  static @Nullable DevicePart allocate(Pool pool, Census census, int partition, Origin origin) {
    long rows = census.rows()[partition];
    boolean dense = census.density() >= DENSE;
    long values =
        dense ? rows * census.width() : census.values()[partition] + rows * origin.columns().length;
    long bytes = (3 * rows + 1 + values) * Double.BYTES + (dense ? 0 : values * Integer.BYTES);
    PooledBuffer memory = rows < Integer.MAX_VALUE / 2 ? pool.tryAllocate(bytes) : null;
    return memory == null
        ? null
        : new DevicePart((int) rows, census.width(), dense, values, memory);
  }

  void fill(Iterable<Block> blocks) {
    double[] labels = new double[rows];
    double[] weights = new double[rows];
    long[] starts = new long[rows + 1];
    int first = 0;
    for (Block block : blocks) {
      for (int row = 0; row < block.rows(); row++) {
        labels[first + row] = block.labels()[row];
        weights[first + row] = block.weight(row);
        starts[first + row + 1] = starts[first + row] + block.start(row + 1) - block.start(row);
      }
      long at = dense ? (long) first * width : starts[first];
      if (dense && !block.isDense()) {
        spread(block, at);
      } else {
        memory.write(valuesAt() + at * Double.BYTES, valuesOf(block));
      }
      if (!dense) {
        memory.write(columnsAt() + at * Integer.BYTES, columnsOf(block));
      }
      first += block.rows();
    }
    memory.write(0, labels);
    memory.write((long) rows * Double.BYTES, weights);
    memory.write(2L * rows * Double.BYTES, starts);
  }

  /** Writes a sparse block with its zeros, about as many values at a time as it has. */
  private void spread(Block block, long at) {
    int step = Math.max(1, block.size() / width);
    for (int first = 0; first < block.rows(); first += step) {
      double[] values = new double[Math.min(step, block.rows() - first) * width];
      for (int r = 0; r * width < values.length; r++) {
        block.copyRow(first + r, values, r * width);
      }
      memory.write(valuesAt() + (at + (long) first * width) * Double.BYTES, values);
    }
  }

  private static double[] valuesOf(Block block) {
    double[] values = block.values();
    return values.length == block.size() ? values : Arrays.copyOf(values, block.size());
  }

  private int[] columnsOf(Block block) {
    return block.isDense()
        ? IntStream.range(0, block.size()).map(at -> at % width).toArray()
        : Arrays.copyOf(block.columns(), block.size());
  }

  long labels(int first) {
    return memory.address() + (long) first * Double.BYTES;
  }

  long weights(int first) {
    return labels(rows + first);
  }

  /** Returns a kernel's arguments: those that describe some rows, and then others. */
  long[] arguments(int first, int count, long... others) {
    long values = memory.address() + valuesAt();
    long[] described =
        dense
            ? new long[] {values + (long) first * width * Double.BYTES, 0, 0, count, width}
            : new long[] {
              values,
              memory.address() + columnsAt(),
              weights(first) + (long) rows * Double.BYTES,
              count,
              width
            };
    return ArrayUtils.addAll(described, others);
  }

  private long valuesAt() {
    return (3L * rows + 1) * Double.BYTES;
  }

  private long columnsAt() {
    return valuesAt() + valueCount * Double.BYTES;
  }

  @Override
  public void close() {
    memory.close();
  }
}
