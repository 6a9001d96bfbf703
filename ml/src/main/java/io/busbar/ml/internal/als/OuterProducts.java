package io.busbar.ml.internal.als;

import io.busbar.memory.internal.VectorApi;

/**
 * Adds the outer products of some vectors to a lower triangle, as BLAS's {@code dsyrk} does. Its
 * subclass {@code VectorOuterProducts} gives the same bits through {@code jdk.incubator.vector}.
 */
class OuterProducts {
  /** The matrix is summed in tiles of this size, which stay in registers. */
  static final int TILE = 4;

  static OuterProducts fastest() {
    return VectorApi.isFast() ? vector() : new OuterProducts();
  }

  static OuterProducts vector() {
    return VectorApi.load(OuterProducts.class, "VectorOuterProducts");
  }

  /**
   * The vectors and the matrix's rows have {@code stride} numbers each, a multiple of {@link
   * #TILE}. The tiles on the diagonal are computed whole.
   */
  void add(double[] vectors, int count, double[] matrix, int stride) {
    for (int row = 0; row < stride; row += TILE) {
      for (int column = 0; column <= row; column += TILE) {
        addTile(vectors, count * stride, matrix, stride, row, column);
      }
    }
  }

  private static void addTile(
      double[] x, int end, double[] matrix, int stride, int row, int column) {
    double s00 = 0, s01 = 0, s02 = 0, s03 = 0, s10 = 0, s11 = 0, s12 = 0, s13 = 0;
    double s20 = 0, s21 = 0, s22 = 0, s23 = 0, s30 = 0, s31 = 0, s32 = 0, s33 = 0;
    for (int t = 0; t < end; t += stride) {
      double c3 = x[t + column + 3];
      double c0 = x[t + column];
      double c1 = x[t + column + 1];
      double c2 = x[t + column + 2];
      double v = x[t + row + 3];
      s30 = Math.fma(v, c0, s30);
      s31 = Math.fma(v, c1, s31);
      s32 = Math.fma(v, c2, s32);
      s33 = Math.fma(v, c3, s33);
      v = x[t + row];
      s00 = Math.fma(v, c0, s00);
      s01 = Math.fma(v, c1, s01);
      s02 = Math.fma(v, c2, s02);
      s03 = Math.fma(v, c3, s03);
      v = x[t + row + 1];
      s10 = Math.fma(v, c0, s10);
      s11 = Math.fma(v, c1, s11);
      s12 = Math.fma(v, c2, s12);
      s13 = Math.fma(v, c3, s13);
      v = x[t + row + 2];
      s20 = Math.fma(v, c0, s20);
      s21 = Math.fma(v, c1, s21);
      s22 = Math.fma(v, c2, s22);
      s23 = Math.fma(v, c3, s23);
    }
    int at = row * stride + column;
    addFour(matrix, at, s00, s01, s02, s03);
    addFour(matrix, at + stride, s10, s11, s12, s13);
    addFour(matrix, at + 2 * stride, s20, s21, s22, s23);
    addFour(matrix, at + 3 * stride, s30, s31, s32, s33);
  }

  private static void addFour(double[] matrix, int at, double a, double b, double c, double d) {
    matrix[at] += a;
    matrix[at + 1] += b;
    matrix[at + 2] += c;
    matrix[at + 3] += d;
  }
}
