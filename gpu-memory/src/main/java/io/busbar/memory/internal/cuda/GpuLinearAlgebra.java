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
 * Products of doubles on one GPU, by cuBLAS and cuSPARSE. Every matrix lies row by row, without
 * gaps. A method queues its work in a stream, or returns false if its library is not to be had.
 * Thread-safe.
 */
public final class GpuLinearAlgebra {
  // Both libraries number these alike.
  private static final int PLAIN = 0;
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
   * A matrix in device memory.
   *
   * @param starts 0 if it is dense; else where each row's values start, from 0, and the last's end
   * @param columns that of each value, unless it is dense. Both have 32 bits.
   * @param size how many values there are; or 0, to keep the libraries from compressed rows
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
   * @param workspace returns the address of so many bytes, for work in this stream
   */
  public boolean times(
      long stream, Matrix x, Matrix weights, long out, LongUnaryOperator workspace) {
    int n = weights.rows;
    return x.isDense()
        ? gemm(stream, TRANSPOSED, PLAIN, n, x.rows, x.width, weights, x, 0, out)
        : spmm(stream, false, x, weights, Matrix.dense(x.rows, n, out), workspace);
  }

  /** Adds to row k of {@code sum} each row r of {@code x}, times {@code factors[r][k]}. */
  public boolean addRows(
      long stream, Matrix x, Matrix factors, long sum, LongUnaryOperator workspace) {
    int n = factors.width;
    return x.isDense()
        ? gemm(stream, PLAIN, TRANSPOSED, x.width, n, x.rows, x, factors, 1, sum)
        : spmm(stream, true, x, factors, Matrix.dense(n, x.width, sum), workspace);
  }

  /** Adds to {@code square[i][j]}, for j up to i, the product of those columns of a dense x. */
  public boolean addGram(long stream, Matrix x, long square) {
    int n = x.width;
    double[] one = {1};
    try (Scope ignored = driver.enter()) {
      long handle = blas.of(stream);
      if (handle != 0) {
        check(
            "cublasDsyrk",
            LibCublas.cublasDsyrk_v2(
                handle, LibCublas.FILL_UPPER, PLAIN, n, x.rows, one, x.values, n, one, square, n));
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

  /** cuBLAS goes by columns, so it sees each matrix transposed. */
  private boolean gemm(
      long stream, int ofA, int ofB, int m, int n, int k, Matrix a, Matrix b, int keep, long c) {
    double[] one = {1};
    double[] beta = {keep};
    try (Scope ignored = driver.enter()) {
      long handle = blas.of(stream);
      if (handle != 0) {
        check(
            "cublasDgemm",
            LibCublas.cublasDgemm_v2(
                handle, ofA, ofB, m, n, k, one, a.values, a.width, b.values, b.width, beta, c, m));
        denseProducts.increment();
      }
      return handle != 0;
    }
  }

  /** Sets c to x times the transpose of b; or adds to c's transpose that of x, times b. */
  private boolean spmm(
      long stream, boolean adds, Matrix x, Matrix b, Matrix c, LongUnaryOperator workspace) {
    long[] made = new long[3];
    try (Scope ignored = driver.enter()) {
      long handle = x.size == 0 ? 0 : sparse.of(stream);
      if (handle == 0) {
        return false;
      }
      made[0] = describe(x);
      made[1] = describe(b, adds);
      made[2] = describe(c, adds);
      int ofX = adds ? TRANSPOSED : PLAIN;
      double[] one = {1};
      double[] beta = {adds ? 1 : 0};
      long bytes =
          result(
              "cusparseSpMM_bufferSize",
              out ->
                  LibCusparse.cusparseSpMM_bufferSize(
                      handle,
                      ofX,
                      TRANSPOSED,
                      one,
                      made[0],
                      made[1],
                      beta,
                      made[2],
                      DOUBLE,
                      DEFAULT_ALGORITHM,
                      out));
      check(
          "cusparseSpMM",
          LibCusparse.cusparseSpMM(
              handle,
              ofX,
              TRANSPOSED,
              one,
              made[0],
              made[1],
              beta,
              made[2],
              DOUBLE,
              DEFAULT_ALGORITHM,
              workspace.applyAsLong(bytes)));
      sparseProducts.increment();
      return true;
    } finally {
      for (int i = 0; i < made.length && made[i] != 0; i++) {
        if (i == 0) {
          LibCusparse.cusparseDestroySpMat(made[i]);
        } else {
          LibCusparse.cusparseDestroyDnMat(made[i]);
        }
      }
    }
  }

  private static long describe(Matrix x) {
    int index = LibCusparse.INDEX_32;
    int base = LibCusparse.BASE_ZERO;
    return result(
        "cusparseCreateCsr",
        out ->
            LibCusparse.cusparseCreateCsr(
                out, x.rows, x.width, x.size, x.starts, x.columns, x.values, index, index, base,
                DOUBLE));
  }

  private static long describe(Matrix dense, boolean transposed) {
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
