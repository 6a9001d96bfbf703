package io.busbar.ml.internal.solver;

import java.io.Serializable;

/**
 * How a linear model is regularized.
 *
 * @param strength MLlib's {@code regParam}
 * @param lassoShare MLlib's {@code elasticNetParam}
 * @param standardized whether it applies to the coefficients of standardized features
 */
public record Regularization(double strength, double lassoShare, boolean standardized)
    implements Serializable {
  Regularization dividedBy(double divisor) {
    return new Regularization(strength / divisor, lassoShare, standardized);
  }

  boolean hasLasso() {
    return strength * lassoShare != 0;
  }

  /** Returns the factor of |x|, for the coefficient x of a feature once it is standardized. */
  double lasso(double deviation) {
    return strength * lassoShare * unit(deviation);
  }

  /** Returns the factor of x * x / 2. */
  double ridge(double deviation) {
    return strength * (1 - lassoShare) * unit(deviation) * unit(deviation);
  }

  private double unit(double deviation) {
    return standardized ? 1 : deviation == 0 ? 0 : 1 / deviation;
  }
}
