package io.busbar.ml.internal.als;

import io.busbar.memory.internal.VectorApi;

/**
 * Adds the outer products of some vectors to an upper triangle, as BLAS's {@code dsyrk} does. Its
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
   * Adds to the {@link #TILE} rows from {@code row} on, or subtracts if {@code sign} is -1. The
   * vectors and the matrix's rows have {@code stride} numbers each, a multiple of {@link #TILE}.
   * The tile on the diagonal is computed whole. The vectors may be earlier rows of the matrix.
   */
  void add(double sign, double[] vectors, int count, double[] matrix, int stride, int row) {
    for (int column = row; column < stride; column += TILE) {
      addTile(sign, vectors, count * stride, matrix, stride, row, column);
    }
  }

  private static void addTile(
      double sign, double[] x, int end, double[] matrix, int stride, int row, int column) {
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
    addFour(matrix, at, sign * s00, sign * s01, sign * s02, sign * s03);
    addFour(matrix, at + stride, sign * s10, sign * s11, sign * s12, sign * s13);
    addFour(matrix, at + 2 * stride, sign * s20, sign * s21, sign * s22, sign * s23);
    addFour(matrix, at + 3 * stride, sign * s30, sign * s31, sign * s32, sign * s33);
  }

  private static void addFour(double[] matrix, int at, double a, double b, double c, double d) {
    matrix[at] += a;
    matrix[at + 1] += b;
    matrix[at + 2] += c;
    matrix[at + 3] += d;
  }
}
