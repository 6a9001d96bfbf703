package io.busbar.ml.internal.pass;

import org.apache.spark.ml.linalg.BLAS$;

/** Lengths and distances of vectors that lie in larger arrays. */
public final class Centres {
  private Centres() {}

  public static double squaredLength(double[] values, int from, int to) {
    return BLAS$.MODULE$.javaBLAS().ddot(to - from, values, from, 1, values, from, 1);
  }

  public static double squaredDistance(double[] a, int fromA, double[] b, int fromB, int width) {
    double even = 0;
    double odd = 0;
    for (int j = 0; j < width - 1; j += 2) {
      double first = a[fromA + j] - b[fromB + j];
      double second = a[fromA + j + 1] - b[fromB + j + 1];
      even += first * first;
      odd += second * second;
    }
    double last = width % 2 == 0 ? 0 : a[fromA + width - 1] - b[fromB + width - 1];
    return even + odd + last * last;
  }
}
