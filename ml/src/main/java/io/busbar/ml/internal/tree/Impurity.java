package io.busbar.ml.internal.tree;

/**
 * The impurity measures of a node. They take the node's <i>sums</i>, which are MLlib's statistics
 * followed by the number of rows:
 *
 * <pre>
 * classification: weight of each class | rows
 * regression:     weight | weighted labels | weighted squared labels | rows
 * </pre>
 *
 * <p>The arithmetic is in MLlib's order, so equal sums give equal bits, and ties break the same
 * way.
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
