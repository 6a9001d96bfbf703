package io.busbar.ml.internal.device;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import java.util.function.Consumer;
import org.apache.commons.lang3.ArrayUtils;

/**
 * Consecutive rows in device memory, dense or in CSR form. {@code labels} and {@code weights} are
 * device addresses.
 */
record DeviceBlock(Matrix matrix, long labels, long weights) {
  int rows() {
    return matrix.rows();
  }

  /**
   * Visits the block in slices of at most {@code most} rows. cuSPARSE cannot take a slice of a
   * sparse block, so such slices go to Busbar's kernels.
   */
  void forSlices(long most, Consumer<DeviceBlock> visitor) {
    if (rows() <= most) {
      visitor.accept(this);
      return;
    }
    for (long first = 0, step = Math.max(1, most); first < rows(); first += step) {
      visitor.accept(slice(first, (int) Math.min(step, rows() - first)));
    }
  }

  /**
   * Returns a kernel's arguments: those of the macro ROWS in {@code rows.cuh}, and then {@code
   * others}.
   */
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
