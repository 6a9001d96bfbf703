package io.busbar.ml.internal.als;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * The vector twin of {@link OuterProducts}. A row of a tile is one vector. No method passes a
 * vector to another, since the JIT puts vectors on the heap wherever it stops inlining.
 */
public final class VectorOuterProducts extends OuterProducts {
  private static final VectorSpecies<Double> ROW = DoubleVector.SPECIES_256;

  /** Java emulates a vector that is wider than the processor's, which is very slow. */
  private static final boolean FITS = DoubleVector.SPECIES_PREFERRED.length() >= TILE;

  @Override
  void add(double[] vectors, int count, double[] matrix, int stride) {
    if (!FITS) {
      super.add(vectors, count, matrix, stride);
      return;
    }
    for (int row = 0; row < stride; row += TILE) {
      int column = 0;
      for (; column + TILE <= row; column += 2 * TILE) {
        addTwoTiles(vectors, count * stride, matrix, stride, row, column);
      }
      if (column == row) {
        addTile(vectors, count * stride, matrix, stride, row, column);
      }
    }
  }

  private static void addTwoTiles(
      double[] x, int end, double[] matrix, int stride, int row, int column) {
    DoubleVector zero = DoubleVector.zero(ROW);
    DoubleVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    DoubleVector b0 = zero, b1 = zero, b2 = zero, b3 = zero;
    for (int t = 0; t < end; t += stride) {
      DoubleVector a = DoubleVector.fromArray(ROW, x, t + column);
      DoubleVector b = DoubleVector.fromArray(ROW, x, t + column + TILE);
      DoubleVector v = DoubleVector.broadcast(ROW, x[t + row + 3]);
      a3 = v.fma(a, a3);
      b3 = v.fma(b, b3);
      v = DoubleVector.broadcast(ROW, x[t + row]);
      a0 = v.fma(a, a0);
      b0 = v.fma(b, b0);
      v = DoubleVector.broadcast(ROW, x[t + row + 1]);
      a1 = v.fma(a, a1);
      b1 = v.fma(b, b1);
      v = DoubleVector.broadcast(ROW, x[t + row + 2]);
      a2 = v.fma(a, a2);
      b2 = v.fma(b, b2);
    }
    int at = row * stride + column;
    DoubleVector.fromArray(ROW, matrix, at).add(a0).intoArray(matrix, at);
    DoubleVector.fromArray(ROW, matrix, at + TILE).add(b0).intoArray(matrix, at + TILE);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a1).intoArray(matrix, at);
    DoubleVector.fromArray(ROW, matrix, at + TILE).add(b1).intoArray(matrix, at + TILE);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a2).intoArray(matrix, at);
    DoubleVector.fromArray(ROW, matrix, at + TILE).add(b2).intoArray(matrix, at + TILE);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a3).intoArray(matrix, at);
    DoubleVector.fromArray(ROW, matrix, at + TILE).add(b3).intoArray(matrix, at + TILE);
  }

  private static void addTile(
      double[] x, int end, double[] matrix, int stride, int row, int column) {
    DoubleVector zero = DoubleVector.zero(ROW);
    DoubleVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    for (int t = 0; t < end; t += stride) {
      DoubleVector a = DoubleVector.fromArray(ROW, x, t + column);
      a3 = DoubleVector.broadcast(ROW, x[t + row + 3]).fma(a, a3);
      a0 = DoubleVector.broadcast(ROW, x[t + row]).fma(a, a0);
      a1 = DoubleVector.broadcast(ROW, x[t + row + 1]).fma(a, a1);
      a2 = DoubleVector.broadcast(ROW, x[t + row + 2]).fma(a, a2);
    }
    int at = row * stride + column;
    DoubleVector.fromArray(ROW, matrix, at).add(a0).intoArray(matrix, at);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a1).intoArray(matrix, at);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a2).intoArray(matrix, at);
    at += stride;
    DoubleVector.fromArray(ROW, matrix, at).add(a3).intoArray(matrix, at);
  }
}
