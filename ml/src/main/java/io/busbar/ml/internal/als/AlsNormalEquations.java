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
  private static final int TILE = 4;

  /** How many outer products are added to the matrix at once. */
  private static final int BATCH = 64;

  private final int numFactors;
  private final int stride;

  /** The lower triangle, row-major; then the right-hand side as one more row; then padding. */
  private final double[] matrix;

  /** The vectors whose outer products are not in the matrix yet, transposed. */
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
    for (int j = 0; j < numFactors; j++) {
      double value = factors[at + j];
      batch[j * BATCH + batched] = scale * value;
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
    for (int row = 0; batched > 0 && row < stride; row += TILE) {
      for (int column = 0; column <= row; column += TILE) {
        addTile(row, column);
      }
    }
    batched = 0;
  }

  private void addTile(int row, int column) {
    double[] x = batch;
    int r = row * BATCH;
    int c = column * BATCH;
    double s00 = 0, s01 = 0, s02 = 0, s03 = 0, s10 = 0, s11 = 0, s12 = 0, s13 = 0;
    double s20 = 0, s21 = 0, s22 = 0, s23 = 0, s30 = 0, s31 = 0, s32 = 0, s33 = 0;
    for (int t = 0; t < batched; t++) {
      double c0 = x[c + t];
      double c1 = x[c + t + BATCH];
      double c2 = x[c + t + 2 * BATCH];
      double c3 = x[c + t + 3 * BATCH];
      double v = x[r + t];
      s00 = Math.fma(v, c0, s00);
      s01 = Math.fma(v, c1, s01);
      s02 = Math.fma(v, c2, s02);
      s03 = Math.fma(v, c3, s03);
      v = x[r + t + BATCH];
      s10 = Math.fma(v, c0, s10);
      s11 = Math.fma(v, c1, s11);
      s12 = Math.fma(v, c2, s12);
      s13 = Math.fma(v, c3, s13);
      v = x[r + t + 2 * BATCH];
      s20 = Math.fma(v, c0, s20);
      s21 = Math.fma(v, c1, s21);
      s22 = Math.fma(v, c2, s22);
      s23 = Math.fma(v, c3, s23);
      v = x[r + t + 3 * BATCH];
      s30 = Math.fma(v, c0, s30);
      s31 = Math.fma(v, c1, s31);
      s32 = Math.fma(v, c2, s32);
      s33 = Math.fma(v, c3, s33);
    }
    int at = row * stride + column;
    addFour(at, s00, s01, s02, s03);
    addFour(at + stride, s10, s11, s12, s13);
    addFour(at + 2 * stride, s20, s21, s22, s23);
    addFour(at + 3 * stride, s30, s31, s32, s33);
  }

  private void addFour(int at, double a, double b, double c, double d) {
    matrix[at] += a;
    matrix[at + 1] += b;
    matrix[at + 2] += c;
    matrix[at + 3] += d;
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
