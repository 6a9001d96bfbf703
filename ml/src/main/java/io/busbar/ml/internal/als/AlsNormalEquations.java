package io.busbar.ml.internal.als;

import org.apache.spark.mllib.optimization.NNLS;
import org.apache.spark.mllib.optimization.NNLS$;

/**
 * Accumulates and solves the normal equations of one user or item, in double precision. Not
 * thread-safe.
 */
final class AlsNormalEquations {
  /** The matrix is summed and factored in tiles of this size, which stay in registers. */
  private static final int TILE = OuterProducts.TILE;

  private static final OuterProducts PRODUCTS = OuterProducts.fastest();

  /** How many outer products are added to the matrix at once. */
  private static final int BATCH = 64;

  private final int numFactors;
  private final int stride;

  /** The upper triangle, row-major, with the right-hand side as one more column; then padding. */
  private final double[] matrix;

  /** The vectors whose outer products are not in the matrix yet, one after another. */
  private final double[] batch;

  private final double[] solution;
  private final NNLS.Workspace workspace;
  private int batched;

  AlsNormalEquations(int numFactors) {
    this.numFactors = numFactors;
    stride = strideOf(numFactors);
    matrix = new double[stride * stride];
    batch = new double[stride * BATCH];
    solution = new double[numFactors];
    workspace = NNLS$.MODULE$.createWorkspace(numFactors);
  }

  /** Returns the distance between the matrix's rows. */
  static int strideOf(int numFactors) {
    return (numFactors + TILE) / TILE * TILE;
  }

  /**
   * Returns a copy of the sums so far, from which other equations can {@link #start}. It has the
   * lower triangle too, which the GPU reads.
   */
  double[] sums() {
    flush();
    for (int i = 0; i <= numFactors; i++) {
      for (int j = 0; j < i; j++) {
        matrix[i * stride + j] = matrix[j * stride + i];
      }
    }
    return matrix.clone();
  }

  void start(double[] sums) {
    System.arraycopy(sums, 0, matrix, 0, matrix.length);
  }

  /**
   * Adds a factor's outer product times {@code scale} squared to the matrix, and the factor times
   * {@code target} to the right-hand side.
   */
  void add(float[] factors, int at, double scale, double target) {
    if (scale == 0) {
      for (int j = 0; j < numFactors; j++) {
        matrix[j * stride + numFactors] += target * factors[at + j];
      }
      return;
    }
    int start = batched * stride;
    for (int j = 0; j < numFactors; j++) {
      batch[start + j] = scale * factors[at + j];
    }
    batch[start + numFactors] = target / scale;
    if (++batched == BATCH) {
      flush();
    }
  }

  /** Adds sums in packed form: the lower triangle by rows, and then the right-hand side. */
  void addPacked(double[] packed, int at) {
    for (int i = 0; i <= numFactors; i++) {
      for (int j = 0; j < Math.min(i + 1, numFactors); j++) {
        matrix[j * stride + i] += packed[at++];
      }
    }
  }

  /**
   * Writes the solution to {@code factors}, and destroys the sums. Returns false if the matrix is
   * singular.
   */
  boolean solve(double ridge, boolean nonNegative, float[] factors, int at) {
    flush();
    for (int j = 0; j < numFactors; j++) {
      matrix[j * stride + j] += ridge;
    }
    if (nonNegative) {
      solveNonNegative();
    } else if (choleskyInPlace()) {
      backSubstitute();
    } else {
      return false;
    }
    for (int j = 0; j < numFactors; j++) {
      factors[at + j] = (float) solution[j];
    }
    return true;
  }

  private void flush() {
    for (int row = 0; row < numFactors && batched > 0; row += TILE) {
      PRODUCTS.add(1, batch, batched, matrix, stride, row);
    }
    batched = 0;
  }

  /**
   * Computes the Cholesky factor, a tile's rows at a time, and stores its diagonal inverted. The
   * right-hand side is processed as one more column, which performs the forward substitution.
   */
  private boolean choleskyInPlace() {
    for (int first = 0; first < numFactors; first += TILE) {
      PRODUCTS.add(-1, matrix, first, matrix, stride, first);
      for (int row = first; row < Math.min(numFactors, first + TILE); row++) {
        if (!completeRow(first, row)) {
          return false;
        }
      }
    }
    return true;
  }

  /** Subtracts the earlier rows of its tile, which are at most three, and scales the row. */
  private boolean completeRow(int first, int row) {
    double[] m = matrix;
    int own = row * stride;
    int a = first * stride;
    int b = Math.min(row, first + 1) * stride;
    int c = Math.min(row, first + 2) * stride;
    double byA = a < own ? m[a + row] : 0;
    double byB = b < own ? m[b + row] : 0;
    double byC = c < own ? m[c + row] : 0;
    double pivot = m[own + row] - byA * byA - byB * byB - byC * byC;
    if (!(pivot > 0)) {
      return false;
    }
    double inverse = 1 / Math.sqrt(pivot);
    m[own + row] = inverse;
    for (int j = row + 1; j <= numFactors; j++) {
      m[own + j] = (m[own + j] - byA * m[a + j] - byB * m[b + j] - byC * m[c + j]) * inverse;
    }
    return true;
  }

  private void backSubstitute() {
    copyRightHandSide(solution);
    for (int j = numFactors - 1; j >= 0; j--) {
      double value = solution[j] * matrix[j * stride + j];
      solution[j] = value;
      for (int t = 0, at = j; t < j; t++, at += stride) {
        solution[t] -= value * matrix[at];
      }
    }
  }

  private void copyRightHandSide(double[] right) {
    for (int j = 0; j < numFactors; j++) {
      right[j] = matrix[j * stride + numFactors];
    }
  }

  /** Uses MLlib's own NNLS solver, since its stopping rule affects the result. */
  private void solveNonNegative() {
    double[] full = new double[numFactors * numFactors];
    for (int i = 0; i < numFactors; i++) {
      for (int j = 0; j <= i; j++) {
        full[i * numFactors + j] = matrix[j * stride + i];
        full[j * numFactors + i] = matrix[j * stride + i];
      }
    }
    double[] right = new double[numFactors];
    copyRightHandSide(right);
    System.arraycopy(NNLS$.MODULE$.solve(full, right, workspace), 0, solution, 0, numFactors);
  }
}
