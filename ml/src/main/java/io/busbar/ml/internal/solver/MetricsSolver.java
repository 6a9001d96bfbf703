package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.compat.RegressionSummaries.Metrics;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Residuals;
import org.apache.commons.lang3.ArrayUtils;

/**
 * Computes the metrics of a linear regression's summary, as MLlib defines them.
 *
 * @param weight the total weight of the rows
 */
public record MetricsSolver(Coefficients model, boolean intercept, double weight)
    implements Solver<Metrics> {
  /** A sum of squares about a point this many standard deviations from the mean loses four bits. */
  private static final double NEAR = 4;

  @Override
  public long stateBytes() {
    return 4L * Double.BYTES * model.weights().length;
  }

  @Override
  public Metrics run(TrainingData rows) {
    int width = model.weights().length;
    double[] point = ArrayUtils.addAll(model.weights(), model.intercepts());
    double[] sum = rows.sum(new Residuals(width, 0), point);
    double aboutZero = sum[Residuals.SQUARED_LABELS];
    double mean = sum[Residuals.LABELS] / weight;
    if (mean * mean * weight > NEAR * NEAR * (aboutZero - mean * mean * weight)) {
      sum = rows.sum(new Residuals(width, mean), point);
      mean = sum[Residuals.LABELS] / weight;
    }
    double deviations = Math.max(0, sum[Residuals.SQUARED_LABELS] - mean * mean * weight);
    double freedom = weight - sum[Residuals.WEIGHTS] / weight;
    double aboutMean = freedom > 0 ? deviations / freedom * (weight - 1) : 0;
    double errors = sum[Residuals.SQUARED_ERRORS];
    return new Metrics(
        (long) sum[Residuals.ROWS],
        (sum[Residuals.SQUARED_PREDICTIONS] - 2 * mean * sum[Residuals.PREDICTIONS]) / weight
            + mean * mean,
        sum[Residuals.ABSOLUTE_ERRORS] / weight,
        errors / weight,
        1 - errors / (intercept ? aboutMean : aboutZero));
  }
}
