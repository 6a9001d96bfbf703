package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.loop.IterationState;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.pass.Moments;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The function that MLlib minimizes for a linear model: the mean loss on standardized features,
 * plus the L2 penalty. The rows are not standardized; the scaling is folded into the point instead.
 *
 * <p>With an unconstrained intercept, columns far from zero are shifted by their means. Otherwise
 * their leading digits would cancel in the scores and in the gradient.
 *
 * <pre>
 * x: weights of standardized features (outputs x width) | any intercepts | any scale
 * </pre>
 */
final class Objective {
  /** Where the constant term of a score comes from. */
  enum Offset {
    NONE,
    /** An intercept. */
    PLAIN,
    /** An intercept that is measured at the features' mean, which converges faster. */
    CENTRED,
    /**
     * No variable: the model predicts the label's mean at the features' mean, as the optimum of
     * least squares does.
     */
    THROUGH_MEAN
  }

  /**
   * A column is shifted only if its mean is more standard deviations from zero than this. Nearer,
   * the lost digits matter less than the shift's cost.
   */
  private static final double FAR = 1024;

  private final TrainingData rows;
  private final LossPass pass;
  private final Offset offset;
  private final double weight;
  private final int width;
  private final double[] deviations;
  private final double[] inverses;
  private final double[] ridge;
  private final double[] point;

  /**
   * The point at which x's intercepts are measured, relative to the pass's origin: a value for each
   * feature, and then for the label.
   */
  private final double[] centre;

  Objective(
      TrainingData rows,
      LossPass pass,
      Offset offset,
      Moments moments,
      Regularization regularization) {
    // MLlib squares a constant column too.
    FallbackToMllib.unless(
        IntStream.rangeClosed(0, pass.width())
            .allMatch(j -> Double.isFinite(moments.mean(j) * moments.mean(j) * moments.weight())),
        "a feature is too large to square");
    this.rows = rows;
    this.offset = offset;
    weight = moments.weight();
    width = pass.width();
    deviations = moments.standardDeviations();
    inverses = new double[deviations.length];
    ridge = new double[deviations.length];
    for (int j = 0; j < deviations.length; j++) {
      inverses[j] = deviations[j] == 0 ? 0 : 1 / deviations[j];
      ridge[j] = regularization.ridge(deviations[j]);
    }
    double[] origin = new double[width + 1];
    centre = new double[width + 1];
    boolean regression = pass.loss() == Loss.SQUARED || pass.loss() == Loss.HUBER;
    for (int j = 0; j <= width && offset != Offset.NONE && offset != Offset.PLAIN; j++) {
      boolean far =
          deviations[j] > 0
              && Math.abs(moments.mean(j)) > FAR * deviations[j]
              && (j < width || regression);
      origin[j] = far ? moments.origin()[j] : 0;
      centre[j] = far ? moments.meanOffset()[j] : moments.mean(j);
    }
    this.pass = pass.withOrigin(ColumnShift.of(origin));
    point = new double[pass.lossAt()];
  }

  int size() {
    return pass.offsetsAt() + intercepts() + (pass.loss() == Loss.HUBER ? 1 : 0);
  }

  /**
   * Returns the standard deviation of the feature whose weight is {@code x[index]}, or NaN if that
   * is no weight.
   */
  double deviationAt(int index) {
    return index < pass.offsetsAt() ? deviations[index % width] : Double.NaN;
  }

  /**
   * Converts a model's weights and intercepts to the layout and units of x. The intercepts are not
   * centred yet.
   */
  double[] standardize(double[] weights, double[] intercepts) {
    double[] x = new double[size()];
    for (int i = 0; i < weights.length; i++) {
      x[i] = Double.isInfinite(weights[i]) ? weights[i] : weights[i] * deviationAt(i);
    }
    System.arraycopy(intercepts, 0, x, weights.length, intercepts());
    return x;
  }

  /** Converts intercepts that are measured at zero to those measured at the centre, in place. */
  double[] centre(double[] x) {
    fillPoint(x);
    for (int k = 0; k < intercepts(); k++) {
      int at = pass.offsetsAt() + k;
      x[at] += x[at] - point[at] + pass.origin().dot(point, k * width) - pass.origin().label();
    }
    return x;
  }

  /**
   * Acts as {@link #centre(double[])} for one output, but as if each shifted column had a mean of
   * zero.
   */
  double[] centreNear(double[] x) {
    fillPoint(x);
    for (int j = 0; j < width && intercepts() > 0; j++) {
      x[width] += Arrays.binarySearch(pass.origin().columns(), j) < 0 ? point[j] * centre[j] : 0;
    }
    x[width] += pass.origin().label() != 0 ? centre[width] : 0;
    return x;
  }

  Coefficients modelAt(IterationState end) {
    fillPoint(end.point());
    double factor = pass.loss() == Loss.SQUARED ? 1 / pass.parameter() : 1;
    double[] weights = new double[pass.offsetsAt()];
    Arrays.setAll(weights, i -> point[i] * factor);
    double[] intercepts = new double[pass.outputs()];
    ColumnShift origin = pass.origin();
    Arrays.setAll(
        intercepts,
        k ->
            point[weights.length + k] * factor + (origin.label() - origin.dot(weights, k * width)));
    return new Coefficients(weights, intercepts, point[pass.scaleAt()], end.history());
  }

  /** Returns the value at x, and fills in the gradient. */
  double calculate(double[] x, double[] gradient) {
    fillPoint(x);
    double[] sum = rows.sum(pass, point);
    double share = 1 / weight;
    double ridgeSum = 0;
    for (int k = 0; k < pass.outputs(); k++) {
      double byOffset = sum[pass.offsetsAt() + k];
      for (int j = 0, i = k * width; j < width; j++, i++) {
        gradient[i] = (sum[i] - byOffset * centre[j]) * inverses[j] * share + ridge[j] * x[i];
        ridgeSum += ridge[j] * x[i] * x[i];
      }
      if (k < intercepts()) {
        gradient[pass.offsetsAt() + k] = byOffset * share;
      }
    }
    if (pass.loss() == Loss.HUBER) {
      gradient[x.length - 1] = sum[pass.scaleAt()] * share;
    }
    return sum[pass.lossAt()] * share + ridgeSum / 2;
  }

  private int intercepts() {
    return offset == Offset.PLAIN || offset == Offset.CENTRED ? pass.outputs() : 0;
  }

  private void fillPoint(double[] x) {
    for (int k = 0; k < pass.outputs(); k++) {
      double atCentre = 0;
      for (int j = 0, i = k * width; j < width; j++, i++) {
        point[i] = x[i] * inverses[j];
        atCentre += point[i] * centre[j];
      }
      int at = pass.offsetsAt() + k;
      point[at] =
          switch (offset) {
            case NONE -> 0;
            case PLAIN, CENTRED -> x[at] - atCentre;
            case THROUGH_MEAN -> centre[width] * pass.parameter() - atCentre;
          };
    }
    point[pass.scaleAt()] = pass.loss() == Loss.HUBER ? x[x.length - 1] : 1;
  }
}
