package io.busbar.ml.internal.device;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import io.busbar.ml.internal.data.RowBlock;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Uploads rows to a reusable device buffer, the window, and passes that on as a {@link DeviceBlock}
 * when it is full. The next rows overwrite the window, but only after the GPU work that was queued
 * by then. Not thread-safe.
 */
final class DeviceBlockWriter {
  /**
   * From this density on, storing zeros costs less than the atomic additions that sparse rows need.
   */
  private static final double DENSE_THRESHOLD = 0.1;

  /**
   * A window stays dense or sparse until an input block's density passes the threshold by this
   * factor.
   */
  private static final double HYSTERESIS = 3;

  private static final int MAX_ROWS = 1 << 19;

  /** A sparse block is made dense in batches of this many values. */
  private static final int DENSIFY_VALUES = 64 << 10;

  private enum BufferKey {
    VALUES,
    COLUMNS,
    STARTS,
    LABELS,
    WEIGHTS
  }

  private final TaskGpu gpu;
  private final Consumer<DeviceBlock> out;
  private double[] labels = {};
  private double[] weights = {};
  private int[] starts = {0};
  private double[] densified = {};
  private int rows;
  private int width;
  private boolean dense;

  /** How many values the window holds. */
  private int capacity;

  DeviceBlockWriter(TaskGpu gpu, Consumer<DeviceBlock> out) {
    this.gpu = gpu;
    this.out = out;
  }

  void add(RowBlock block) {
    double threshold =
        rows == 0
            ? DENSE_THRESHOLD
            : dense ? DENSE_THRESHOLD / HYSTERESIS : DENSE_THRESHOLD * HYSTERESIS;
    boolean wantsDense = block.size() >= threshold * block.rows() * block.width();
    if (wantsDense != dense || block.width() != width) {
      flush();
    }
    dense = wantsDense;
    width = block.width();
    for (int from = 0; from < block.rows(); ) {
      if (rows == 0) {
        capacity = (int) Math.max(gpu.chunkBytes() / Double.BYTES, sizeOf(block, from));
      }
      int to = recordRows(block, from);
      send(block, from, to, starts[rows - (to - from)]);
      if (to < block.rows()) {
        flush();
      }
      from = to;
    }
  }

  /** Discards the rows that a failed GPU step has left in the window. */
  void discard() {
    rows = 0;
  }

  void flush() {
    if (rows == 0) {
      return;
    }
    int count = rows;
    rows = 0;
    long values = valuesAt(0);
    Matrix matrix =
        dense
            ? Matrix.dense(count, width, values)
            : new Matrix(
                count,
                width,
                values,
                gpu.put(BufferKey.STARTS, starts, (count + 1L) * Integer.BYTES),
                columnsAt(0),
                starts[count]);
    long doubles = (long) count * Double.BYTES;
    out.accept(
        new DeviceBlock(
            matrix,
            gpu.put(BufferKey.LABELS, labels, doubles),
            gpu.put(BufferKey.WEIGHTS, weights, doubles)));
  }

  /**
   * Records the labels, weights and starts of as many rows as fit, and returns the index after the
   * last.
   */
  private int recordRows(RowBlock block, int from) {
    int most = Math.min(MAX_ROWS, rows + block.rows() - from);
    if (most > labels.length) {
      int length = Math.min(MAX_ROWS, 2 * most);
      labels = Arrays.copyOf(labels, length);
      weights = Arrays.copyOf(weights, length);
      starts = Arrays.copyOf(starts, length + 1);
    }
    int row = from;
    for (; rows < most && sizeOf(block, row) <= capacity - starts[rows]; row++, rows++) {
      labels[rows] = block.labels()[row];
      weights[rows] = block.weight(row);
      starts[rows + 1] = starts[rows] + sizeOf(block, row);
    }
    return row;
  }

  private void send(RowBlock block, int from, int to, long at) {
    if (dense && !block.isDense()) {
      sendWithZeros(block, from, to, at);
      return;
    }
    long first = block.start(from);
    long count = block.start(to) - first;
    gpu.upload(block.values(), first * Double.BYTES, valuesAt(at), count * Double.BYTES);
    if (!dense) {
      gpu.upload(block.columns(), first * Integer.BYTES, columnsAt(at), count * Integer.BYTES);
    }
  }

  private void sendWithZeros(RowBlock block, int from, int to, long at) {
    int step = Math.max(1, DENSIFY_VALUES / width);
    densified = densified.length < step * width ? new double[step * width] : densified;
    for (int first = from; first < to; first += step) {
      int count = Math.min(step, to - first);
      for (int r = 0; r < count; r++) {
        block.copyRow(first + r, densified, r * width);
      }
      long address = valuesAt(at + (long) (first - from) * width);
      gpu.upload(densified, 0, address, (long) count * width * Double.BYTES);
    }
  }

  private int sizeOf(RowBlock block, int row) {
    return dense ? width : block.start(row + 1) - block.start(row);
  }

  private long valuesAt(long value) {
    return gpu.buffer(BufferKey.VALUES, (long) capacity * Double.BYTES).address()
        + value * Double.BYTES;
  }

  private long columnsAt(long value) {
    return gpu.buffer(BufferKey.COLUMNS, (long) capacity * Integer.BYTES).address()
        + value * Integer.BYTES;
  }
}
