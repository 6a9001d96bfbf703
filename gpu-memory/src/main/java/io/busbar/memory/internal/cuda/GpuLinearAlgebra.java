package io.busbar.memory.internal.cuda;

import static io.busbar.memory.internal.cuda.LibCusparse.BY_COLUMNS;
import static io.busbar.memory.internal.cuda.LibCusparse.BY_ROWS;
import static io.busbar.memory.internal.cuda.LibCusparse.DEFAULT_ALGORITHM;
import static io.busbar.memory.internal.cuda.LibCusparse.DOUBLE;

import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongUnaryOperator;
import java.util.function.ToIntFunction;

/**
 * Double-precision matrix products on one GPU, by cuBLAS and cuSPARSE. All matrices are row-major,
 * without padding. Each method queues its work on a stream and returns true, or returns false if
 * its library is unavailable. Thread-safe.
 */
public final class GpuLinearAlgebra {
  // CUBLAS_OP_N and CUBLAS_OP_T; cuSPARSE uses the same values.
  private static final int NOT_TRANSPOSED = 0;
  private static final int TRANSPOSED = 1;

  private final CudaDriver driver;
  private final LongAdder denseProducts = new LongAdder();
  private final LongAdder sparseProducts = new LongAdder();

  private final LibraryHandles blas =
      new LibraryHandles(
          LibCublas.class,
          LibCublas.FILES,
          LibCublas::cublasCreate_v2,
          LibCublas::cublasSetStream_v2,
          LibCublas::cublasDestroy_v2);

  private final LibraryHandles sparse =
      new LibraryHandles(
          LibCusparse.class,
          LibCusparse.FILES,
          LibCusparse::cusparseCreate,
          LibCusparse::cusparseSetStream,
          LibCusparse::cusparseDestroy);

  /**
   * A dense or CSR (compressed sparse row) matrix in device memory.
   *
   * @param starts the address of the CSR row offsets (32-bit, zero-based, {@code rows + 1} of
   *     them), or 0 if the matrix is dense
   * @param columns the address of the CSR column indices (32-bit); unused if the matrix is dense
   * @param size the number of stored values; 0 makes products with a CSR matrix return false
   *     without calling cuSPARSE
   */
  public record Matrix(int rows, int width, long values, long starts, long columns, long size) {
    public static Matrix dense(int rows, int width, long values) {
      return new Matrix(rows, width, values, 0, 0, (long) rows * width);
    }

    public boolean isDense() {
      return starts == 0;
    }
  }

  GpuLinearAlgebra(CudaDriver driver) {
    this.driver = driver;
  }

  public long denseProducts() {
    return denseProducts.sum();
  }

  public long sparseProducts() {
    return sparseProducts.sum();
  }

  /**
   * Sets {@code out[r][k]} to row r of {@code x} times row k of {@code weights}.
   *
   * @param workspace given a size in bytes, returns the address of scratch memory for this stream
   */
  public boolean times(
      long stream, Matrix x, Matrix weights, long out, LongUnaryOperator workspace) {
    int n = weights.rows;
    return x.isDense()
        ? gemm(stream, TRANSPOSED, NOT_TRANSPOSED, n, x.rows, x.width, weights, x, 0, out)
        : spmm(stream, false, x, weights, Matrix.dense(x.rows, n, out), workspace);
  }

  /** Adds to row k of {@code sum} each row r of {@code x}, times {@code factors[r][k]}. */
  public boolean addRows(
      long stream, Matrix x, Matrix factors, long sum, LongUnaryOperator workspace) {
    int n = factors.width;
    return x.isDense()
        ? gemm(stream, NOT_TRANSPOSED, TRANSPOSED, x.width, n, x.rows, x, factors, 1, sum)
        : spmm(stream, true, x, factors, Matrix.dense(n, x.width, sum), workspace);
  }

  /**
   * Adds the Gram matrix of a dense {@code x}, which is {@code transpose(x) * x}, to the lower
   * triangle of {@code square}.
   */
  public boolean addGram(long stream, Matrix x, long square) {
    int n = x.width;
    double[] one = {1};
    try (Scope ignored = driver.enter()) {
      long handle = blas.of(stream);
      if (handle != 0) {
        check(
            "cublasDsyrk",
            LibCublas.cublasDsyrk_v2(
                handle,
                LibCublas.FILL_UPPER,
                NOT_TRANSPOSED,
                n,
                x.rows,
                one,
                x.values,
                n,
                one,
                square,
                n));
        denseProducts.increment();
      }
      return handle != 0;
    }
  }

  void forget(long stream) {
    blas.forget(stream);
    sparse.forget(stream);
  }

  void close() {
    if (blas.anyIdle() || sparse.anyIdle()) {
      try (Scope ignored = driver.enter()) {
        blas.close();
        sparse.close();
      }
    }
  }

  static void check(String what, int status) {
    if (status != 0) {
      throw new CudaException(what + " failed with status " + status);
    }
  }

  /** Calls cublasDgemm. cuBLAS is column-major, so it sees each matrix transposed. */
  private boolean gemm(
      long stream, int opA, int opB, int m, int n, int k, Matrix a, Matrix b, int keep, long c) {
    double[] one = {1};
    double[] beta = {keep};
    try (Scope ignored = driver.enter()) {
      long handle = blas.of(stream);
      if (handle != 0) {
        check(
            "cublasDgemm",
            LibCublas.cublasDgemm_v2(
                handle, opA, opB, m, n, k, one, a.values, a.width, b.values, b.width, beta, c, m));
        denseProducts.increment();
      }
      return handle != 0;
    }
  }

  /**
   * Calls cusparseSpMM. Without {@code adds} it sets {@code c = x * transpose(b)}. With it, it adds
   * {@code transpose(x) * b} to {@code transpose(c)}.
   */
  private boolean spmm(
      long stream, boolean adds, Matrix x, Matrix b, Matrix c, LongUnaryOperator workspace) {
    long[] descriptors = new long[3];
    try (Scope ignored = driver.enter()) {
      long handle = x.size == 0 ? 0 : sparse.of(stream);
      if (handle == 0) {
        return false;
      }
      descriptors[0] = createDescriptor(x);
      descriptors[1] = createDescriptor(b, adds);
      descriptors[2] = createDescriptor(c, adds);
      int opX = adds ? TRANSPOSED : NOT_TRANSPOSED;
      double[] one = {1};
      double[] beta = {adds ? 1 : 0};
      long bytes =
          result(
              "cusparseSpMM_bufferSize",
              out ->
                  LibCusparse.cusparseSpMM_bufferSize(
                      handle,
                      opX,
                      TRANSPOSED,
                      one,
                      descriptors[0],
                      descriptors[1],
                      beta,
                      descriptors[2],
                      DOUBLE,
                      DEFAULT_ALGORITHM,
                      out));
      check(
          "cusparseSpMM",
          LibCusparse.cusparseSpMM(
              handle,
              opX,
              TRANSPOSED,
              one,
              descriptors[0],
              descriptors[1],
              beta,
              descriptors[2],
              DOUBLE,
              DEFAULT_ALGORITHM,
              workspace.applyAsLong(bytes)));
      sparseProducts.increment();
      return true;
    } finally {
      for (int i = 0; i < descriptors.length && descriptors[i] != 0; i++) {
        if (i == 0) {
          LibCusparse.cusparseDestroySpMat(descriptors[i]);
        } else {
          LibCusparse.cusparseDestroyDnMat(descriptors[i]);
        }
      }
    }
  }

  private static long createDescriptor(Matrix x) {
    int index = LibCusparse.INDEX_32;
    int base = LibCusparse.BASE_ZERO;
    return result(
        "cusparseCreateCsr",
        out ->
            LibCusparse.cusparseCreateCsr(
                out, x.rows, x.width, x.size, x.starts, x.columns, x.values, index, index, base,
                DOUBLE));
  }

  private static long createDescriptor(Matrix dense, boolean transposed) {
    return result(
        "cusparseCreateDnMat",
        out ->
            LibCusparse.cusparseCreateDnMat(
                out,
                transposed ? dense.width : dense.rows,
                transposed ? dense.rows : dense.width,
                dense.width,
                dense.values,
                DOUBLE,
                transposed ? BY_COLUMNS : BY_ROWS));
  }

  private static long result(String what, ToIntFunction<long[]> call) {
    long[] out = new long[1];
    check(what, call.applyAsInt(out));
    return out[0];
  }
}
