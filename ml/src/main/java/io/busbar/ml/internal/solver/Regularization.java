package io.busbar.ml.internal.solver;

import java.io.Serializable;

/**
 * The elastic net penalty of a linear model.
 *
 * @param regParam MLlib's parameter: the strength
 * @param elasticNetParam MLlib's parameter: the share of L1
 * @param standardized whether the penalty applies to the coefficients of standardized features
 */
public record Regularization(double regParam, double elasticNetParam, boolean standardized)
    implements Serializable {
  Regularization dividedBy(double divisor) {
    return new Regularization(regParam / divisor, elasticNetParam, standardized);
  }

  boolean hasL1() {
    return regParam * elasticNetParam != 0;
  }

  /**
   * Returns the factor of |x| in the penalty, where x is the coefficient of a standardized feature.
   */
  double lasso(double deviation) {
    return regParam * elasticNetParam * unit(deviation);
  }

  /** Returns the factor of x * x / 2 in the penalty. */
  double ridge(double deviation) {
    return regParam * (1 - elasticNetParam) * unit(deviation) * unit(deviation);
  }

  private double unit(double deviation) {
    return standardized ? 1 : deviation == 0 ? 0 : 1 / deviation;
  }
}
