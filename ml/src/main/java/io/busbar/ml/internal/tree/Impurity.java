package io.busbar.ml.internal.tree;

/**
 * How mixed a node's labels are. A node's sums are MLlib's, with the number of rows last: the
 * weight of each class; or the weight, the labels and their squares.
 *
 * <p>The arithmetic is in MLlib's order, so that equal sums give equal bits, and ties fall alike.
 */
enum Impurity {
  GINI,
  ENTROPY,
  VARIANCE;

  private static final double LOG_2 = Math.log(2);

  double weight(double[] sums) {
    double weight = sums[0];
    for (int k = 1; this != VARIANCE && k < sums.length - 1; k++) {
      weight += sums[k];
    }
    return weight;
  }

  double of(double[] sums) {
    return of(sums, weight(sums));
  }

  double of(double[] sums, double weight) {
    if (weight == 0) {
      return 0;
    } else if (this == VARIANCE) {
      return (sums[2] - sums[1] * sums[1] / weight) / weight;
    }
    double impurity = this == GINI ? 1 : 0;
    for (int k = 0; k < sums.length - 1; k++) {
      if (sums[k] != 0) {
        double share = sums[k] / weight;
        impurity -= share * (this == GINI ? share : Math.log(share) / LOG_2);
      }
    }
    return impurity;
  }
}
