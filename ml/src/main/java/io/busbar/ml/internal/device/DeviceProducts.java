package io.busbar.ml.internal.device;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import io.busbar.memory.internal.cuda.Kernel;
import java.util.function.ObjLongConsumer;

/**
 * The matrix products of the passes: by cuBLAS and cuSPARSE if they are present, and otherwise by
 * Busbar's kernels.
 */
record DeviceProducts(TaskGpu gpu) {
  static final int WARP = 32;

  /** How many dense rows one thread sums, as in the kernels. */
  static final int CHUNK = 256;

  private static final Kernel SCORE = linear("ml_score");
  private static final Kernel ADD_DENSE = linear("ml_add_dense");
  private static final Kernel ADD_SPARSE = linear("ml_add_sparse");

  /** Larger slices would not make a product faster. */
  private static final long MAX_SLICE_BYTES = 64 << 20;

  private enum BufferKey {
    SCORES,
    WORKSPACE
  }

  static Kernel linear(String name) {
    return new Kernel(DeviceProducts.class, "ml.ptx", name);
  }

  /**
   * Visits a block in slices, each with the address of scratch memory for {@code perRow} doubles a
   * row.
   */
  void withScratch(DeviceBlock block, int perRow, ObjLongConsumer<DeviceBlock> visitor) {
    long rowBytes = (long) perRow * Double.BYTES;
    block.forSlices(
        Math.min(MAX_SLICE_BYTES, gpu.chunkBytes()) / rowBytes,
        slice ->
            visitor.accept(slice, gpu.buffer(BufferKey.SCORES, slice.rows() * rowBytes).address()));
  }

  /**
   * Visits a block in slices, each with the address of its scores: every row's dot product with
   * every output's weights.
   */
  void withScores(
      DeviceBlock block, int outputs, long weights, ObjLongConsumer<DeviceBlock> visitor) {
    Matrix all = Matrix.dense(outputs, block.matrix().width(), weights);
    withScratch(
        block,
        outputs,
        (slice, scores) -> {
          if (!gpu.tryLibrary(
              (algebra, stream) ->
                  algebra.times(stream, slice.matrix(), all, scores, this::workspace))) {
            gpu.launch(
                SCORE, (long) slice.rows() * WARP, slice.arguments(outputs, weights, scores));
          }
          visitor.accept(slice, scores);
        });
  }

  /** Adds each row, times its factor for each output, to that output's vector. */
  void addRows(DeviceBlock slice, int outputs, long factors, long sum) {
    Matrix x = slice.matrix();
    Matrix all = Matrix.dense(x.rows(), outputs, factors);
    if (gpu.tryLibrary(
        (algebra, stream) -> algebra.addRows(stream, x, all, sum, this::workspace))) {
      return;
    } else if (x.isDense()) {
      addDense(x, outputs, factors, sum);
    } else {
      gpu.launch(ADD_SPARSE, (long) x.rows() * WARP, slice.arguments(outputs, factors, sum));
    }
  }

  /**
   * Adds the Gramian of a dense matrix to a square matrix. Only the lower triangle, with the
   * diagonal, is sure to be written.
   */
  void addGram(Matrix x, long square) {
    if (!gpu.tryLibrary((algebra, stream) -> algebra.addGram(stream, x, square))) {
      addDense(x, x.width(), x.values(), square);
    }
  }

  void add(long vector, int length, long sum) {
    addDense(Matrix.dense(1, length, vector), 1, 0, sum);
  }

  private void addDense(Matrix x, int outputs, long factors, long sum) {
    long threads = (x.rows() / CHUNK + 1L) * x.width();
    gpu.launch(ADD_DENSE, threads, x.values(), x.rows(), x.width(), outputs, factors, sum);
  }

  private long workspace(long bytes) {
    return gpu.buffer(BufferKey.WORKSPACE, bytes).address();
  }
}
