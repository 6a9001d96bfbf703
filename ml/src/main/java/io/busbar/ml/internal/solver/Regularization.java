package io.busbar.ml.internal.solver;

import java.io.Serializable;

/**
 * How a linear model is regularized.
 *
 * @param regParam MLlib's {@code regParam}
 * @param elasticNetParam MLlib's {@code elasticNetParam}
 * @param standardized whether it applies to the coefficients of standardized features
 */
public record Regularization(double regParam, double elasticNetParam, boolean standardized)
    implements Serializable {
  Regularization dividedBy(double divisor) {
    return new Regularization(regParam / divisor, elasticNetParam, standardized);
  }

  boolean hasL1() {
    return regParam * elasticNetParam != 0;
  }

  /** Returns the factor of |x|, for the coefficient x of a feature once it is standardized. */
  double lasso(double deviation) {
    return regParam * elasticNetParam * unit(deviation);
  }

  /** Returns the factor of x * x / 2. */
  double ridge(double deviation) {
    return regParam * (1 - elasticNetParam) * unit(deviation) * unit(deviation);
  }

  private double unit(double deviation) {
    return standardized ? 1 : deviation == 0 ? 0 : 1 / deviation;
  }
}
