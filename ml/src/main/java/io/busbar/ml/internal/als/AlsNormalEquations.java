package io.busbar.ml.internal.als;

import java.util.Arrays;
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

  /** The lower triangle, row-major; then the right-hand side as one more row; then padding. */
  private final double[] matrix;

  /** The vectors whose outer products are not in the matrix yet, one after another. */
  private final double[] batch;

  private final double[] solution;
  private final NNLS.Workspace workspace;
  private int batched;

  AlsNormalEquations(int numFactors) {
    this.numFactors = numFactors;
    stride = strideOf(numFactors);
    matrix = new double[(stride + 2 * TILE) * stride];
    batch = new double[stride * BATCH];
    solution = new double[numFactors];
    workspace = NNLS$.MODULE$.createWorkspace(numFactors);
  }

  /** Returns the distance between the matrix's rows. */
  static int strideOf(int numFactors) {
    return (numFactors + TILE - 1) / TILE * TILE;
  }

  /** Returns a copy of the sums so far, from which other equations can {@link #start}. */
  double[] sums() {
    flush();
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
    int right = stride * stride;
    int start = batched * stride;
    for (int j = 0; j < numFactors; j++) {
      double value = factors[at + j];
      batch[start + j] = scale * value;
      matrix[right + j] += target * value;
    }
    if (++batched == BATCH) {
      flush();
    }
  }

  /** Adds sums in packed form: the lower triangle by rows, and then the right-hand side. */
  void addPacked(double[] packed, int at) {
    for (int i = 0; i <= numFactors; i++) {
      int start = (i < numFactors ? i : stride) * stride;
      for (int j = 0; j < Math.min(i + 1, numFactors); j++) {
        matrix[start + j] += packed[at++];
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
    if (batched > 0) {
      PRODUCTS.add(batch, batched, matrix, stride);
    }
    batched = 0;
  }

  /**
   * Computes the Cholesky factor column by column, and stores its diagonal inverted. The right-hand
   * side is processed as one more row, which performs the forward substitution.
   */
  private boolean choleskyInPlace() {
    double[] m = matrix;
    for (int j = 0; j < numFactors; j++) {
      int top = j * stride;
      double inverse = 0;
      for (int at = top; at <= stride * stride; at += TILE * stride) {
        double a = m[at + j];
        double b = m[at + stride + j];
        double c = m[at + 2 * stride + j];
        double d = m[at + 3 * stride + j];
        for (int t = 0; t < j; t++) {
          double v = -m[top + t];
          a = Math.fma(v, m[at + t], a);
          b = Math.fma(v, m[at + stride + t], b);
          c = Math.fma(v, m[at + 2 * stride + t], c);
          d = Math.fma(v, m[at + 3 * stride + t], d);
        }
        if (at == top) {
          if (!(a > 0)) {
            return false;
          }
          inverse = 1 / Math.sqrt(a);
          a = 1;
        }
        m[at + j] = a * inverse;
        m[at + stride + j] = b * inverse;
        m[at + 2 * stride + j] = c * inverse;
        m[at + 3 * stride + j] = d * inverse;
      }
    }
    return true;
  }

  private void backSubstitute() {
    System.arraycopy(matrix, stride * stride, solution, 0, numFactors);
    for (int j = numFactors - 1; j >= 0; j--) {
      double value = solution[j] * matrix[j * stride + j];
      solution[j] = value;
      for (int t = 0; t < j; t++) {
        solution[t] -= value * matrix[j * stride + t];
      }
    }
  }

  /** Uses MLlib's own NNLS solver, since its stopping rule affects the result. */
  private void solveNonNegative() {
    double[] full = new double[numFactors * numFactors];
    for (int i = 0; i < numFactors; i++) {
      for (int j = 0; j <= i; j++) {
        full[i * numFactors + j] = matrix[i * stride + j];
        full[j * numFactors + i] = matrix[i * stride + j];
      }
    }
    double[] right = Arrays.copyOfRange(matrix, stride * stride, stride * stride + numFactors);
    System.arraycopy(NNLS$.MODULE$.solve(full, right, workspace), 0, solution, 0, numFactors);
  }
}
