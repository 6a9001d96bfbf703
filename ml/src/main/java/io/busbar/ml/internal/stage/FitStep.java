package io.busbar.ml.internal.stage;

import java.io.Serializable;

/**
 * How far a fit has got, for display.
 *
 * @param most the most steps that it may take, or 0 if that is not known
 * @param loss NaN if the estimator computes none
 */
public record FitStep(int done, int most, double loss) implements Serializable {
  public FitStep(int done, int most) {
    this(done, most, Double.NaN);
  }
}
