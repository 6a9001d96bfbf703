package io.busbar.ml.internal.device;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import java.util.function.Consumer;
import org.apache.commons.lang3.ArrayUtils;

/** Rows that follow each other, in device memory: all dense, or all compressed. */
record DeviceBlock(Matrix matrix, long labels, long weights) {
  int rows() {
    return matrix.rows();
  }

  /** Visits stretches of at most so many rows. A library cannot take one that is compressed. */
  void forSlices(long most, Consumer<DeviceBlock> visitor) {
    if (rows() <= most) {
      visitor.accept(this);
      return;
    }
    for (long first = 0, step = Math.max(1, most); first < rows(); first += step) {
      visitor.accept(slice(first, (int) Math.min(step, rows() - first)));
    }
  }

  /** Returns a kernel's arguments: those that {@code rows.cuh} calls ROWS, and then others. */
  long[] arguments(long... others) {
    long[] rows = {matrix.values(), matrix.columns(), matrix.starts(), rows(), matrix.width()};
    return ArrayUtils.addAll(rows, others);
  }

  private DeviceBlock slice(long first, int count) {
    int width = matrix.width();
    long skipped = first * Double.BYTES;
    long starts = matrix.starts() + first * Integer.BYTES;
    return new DeviceBlock(
        matrix.isDense()
            ? Matrix.dense(count, width, matrix.values() + skipped * width)
            : new Matrix(count, width, matrix.values(), starts, matrix.columns(), 0),
        labels + skipped,
        weights + skipped);
  }
}
