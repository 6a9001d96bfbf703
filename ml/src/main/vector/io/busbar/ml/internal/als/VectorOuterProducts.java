package io.busbar.ml.internal.als;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;
import org.apache.spark.unsafe.Platform;

/**
 * The vector twin of {@link OuterProducts}. A row of a tile is one vector. No method passes a
 * vector to another, since the JIT puts vectors on the heap wherever it stops inlining.
 */
public final class VectorOuterProducts extends OuterProducts {
  private static final VectorSpecies<Double> ROW = DoubleVector.SPECIES_256;

  /** Java emulates a vector that is wider than the processor's, which is very slow. */
  private static final boolean FITS = DoubleVector.SPECIES_PREFERRED.length() >= TILE;

  @Override
  void add(double sign, double[] vectors, int count, double[] matrix, int stride, int row) {
    if (!FITS) {
      super.add(sign, vectors, count, matrix, stride, row);
      return;
    }
    for (int column = row; column < stride; column += 2 * TILE) {
      int second = Math.min(stride - TILE, column + TILE);
      addTwoTiles(sign, vectors, count * stride, matrix, stride, row, column, second);
    }
  }

  /**
   * The two may be the same tile, which is then added once. A shorter method for one tile would be
   * inlined into its callers, and there exceed the JIT's budget.
   */
  private static void addTwoTiles(
      double sign,
      double[] x,
      int end,
      double[] matrix,
      int stride,
      int row,
      int first,
      int second) {
    DoubleVector zero = DoubleVector.zero(ROW);
    DoubleVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    DoubleVector b0 = zero, b1 = zero, b2 = zero, b3 = zero;
    for (int t = 0; t < end; t += stride) {
      DoubleVector a = DoubleVector.fromArray(ROW, x, t + first);
      DoubleVector b = DoubleVector.fromArray(ROW, x, t + second);
      // These lie no further on than the first tile, whose bounds have been checked.
      long own = Platform.DOUBLE_ARRAY_OFFSET + (long) (t + row) * Double.BYTES;
      DoubleVector v = DoubleVector.broadcast(ROW, Platform.getDouble(x, own + 24));
      a3 = v.fma(a, a3);
      b3 = v.fma(b, b3);
      v = DoubleVector.broadcast(ROW, Platform.getDouble(x, own));
      a0 = v.fma(a, a0);
      b0 = v.fma(b, b0);
      v = DoubleVector.broadcast(ROW, Platform.getDouble(x, own + 8));
      a1 = v.fma(a, a1);
      b1 = v.fma(b, b1);
      v = DoubleVector.broadcast(ROW, Platform.getDouble(x, own + 16));
      a2 = v.fma(a, a2);
      b2 = v.fma(b, b2);
    }
    DoubleVector signs = DoubleVector.broadcast(ROW, sign);
    int at = row * stride;
    a0 = a0.fma(signs, DoubleVector.fromArray(ROW, matrix, at + first));
    b0.fma(signs, DoubleVector.fromArray(ROW, matrix, at + second)).intoArray(matrix, at + second);
    a0.intoArray(matrix, at + first);
    at += stride;
    a1 = a1.fma(signs, DoubleVector.fromArray(ROW, matrix, at + first));
    b1.fma(signs, DoubleVector.fromArray(ROW, matrix, at + second)).intoArray(matrix, at + second);
    a1.intoArray(matrix, at + first);
    at += stride;
    a2 = a2.fma(signs, DoubleVector.fromArray(ROW, matrix, at + first));
    b2.fma(signs, DoubleVector.fromArray(ROW, matrix, at + second)).intoArray(matrix, at + second);
    a2.intoArray(matrix, at + first);
    at += stride;
    a3 = a3.fma(signs, DoubleVector.fromArray(ROW, matrix, at + first));
    b3.fma(signs, DoubleVector.fromArray(ROW, matrix, at + second)).intoArray(matrix, at + second);
    a3.intoArray(matrix, at + first);
  }
}
