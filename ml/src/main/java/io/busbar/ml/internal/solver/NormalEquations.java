package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.pass.Gramian;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.optim.CholeskySolver;
import org.apache.spark.ml.optim.NormalEquationSolution;
import org.apache.spark.ml.optim.NormalEquationSolver;
import org.apache.spark.ml.optim.QuasiNewtonSolver;
import org.apache.spark.ml.optim.SingularMatrixException;
import scala.Option;
import scala.Some;

/**
 * Solves least squares on the driver from the Gramian of the features and the label, with MLlib's
 * solvers. On standardized columns it minimizes
 *
 * <pre>
 * x'Cx - 2 c'x + (m'x - the label's mean)^2
 * </pre>
 *
 * where C is the features' covariance matrix, c is their covariance with the label, and m has their
 * means. An intercept is a last feature that is always 1. The last term is kept separate, since
 * large means would swamp the covariances.
 */
public final class NormalEquations {
  private final GramianSolver.Result statistics;
  private final int width;
  private final int unknowns;
  private final double[] deviations;
  private final double[] means;
  private final double labelMean;
  private final Regularization regularization;

  /** A model, and for its summary the diagonal of the inverse of the weighted Gram matrix. */
  public record Solution(Coefficients model, double[] inverseDiagonal) {}

  public NormalEquations(
      GramianSolver.Result statistics, boolean intercept, Regularization regularization) {
    this.statistics = statistics;
    width = statistics.mean().length - 1;
    unknowns = intercept ? width + 1 : width;
    deviations = new double[width + 1];
    Arrays.setAll(
        deviations, j -> Math.sqrt(statistics.gramian()[Gramian.at(j, j)] / statistics.weight()));
    FallbackToMllib.unless(deviations[width] > 0, "the label is constant");
    // MLlib squares a constant column too.
    FallbackToMllib.unless(
        Arrays.stream(statistics.mean())
            .allMatch(m -> Double.isFinite(statistics.weight() * m * m)),
        "a feature is too large to square");
    means = new double[unknowns];
    Arrays.setAll(means, j -> j < width ? statistics.mean()[j] * inverse(j) : 1);
    labelMean = statistics.mean()[width] * inverse(width);
    this.regularization = regularization.dividedBy(deviations[width]);
  }

  public Solution solve(StoppingCriteria stopping) {
    if (regularization.hasL1()) {
      double[] lasso = new double[width];
      Arrays.setAll(lasso, j -> regularization.lasso(deviations[j]));
      return solveByQuasiNewton(stopping, new Some<>(BreezeAdapters.lookUp(lasso)));
    }
    try {
      return solveByCholesky();
    } catch (SingularMatrixException e) {
      return solveByQuasiNewton(stopping, Option.empty());
    }
  }

  /**
   * Solves by Cholesky, after a change of variable: one unknown, the pivot, is replaced by m'x
   * divided by the pivot's mean. Then the means appear in only one element of the matrix. The pivot
   * is the intercept, or else the feature with the largest mean.
   */
  private Solution solveByCholesky() {
    int pivot =
        unknowns > width
            ? width
            : Collections.max(
                IntStream.range(0, width).boxed().toList(),
                Comparator.comparingDouble(j -> Math.abs(means[j])));
    // The pivot equals the new variable, minus the other unknowns times these ratios.
    double[] meanRatios = new double[unknowns];
    Arrays.setAll(meanRatios, j -> j == pivot || means[j] == 0 ? 0 : means[j] / means[pivot]);
    double[] withPivot = new double[unknowns];
    Arrays.setAll(withPivot, j -> hessian(Math.max(j, pivot), Math.min(j, pivot)));

    double[] left = new double[Gramian.at(unknowns, 0)];
    double[] right = new double[unknowns];
    for (int i = 0; i < unknowns; i++) {
      double moved = withPivot[i] - meanRatios[i] * withPivot[pivot];
      for (int j = 0; j <= i; j++) {
        left[Gramian.at(i, j)] =
            hessian(i, j) - meanRatios[i] * withPivot[j] - meanRatios[j] * moved;
      }
      right[i] = labelCorrelation(i) - meanRatios[i] * labelCorrelation(pivot);
    }
    left[Gramian.at(pivot, pivot)] += means[pivot] * means[pivot];
    right[pivot] += means[pivot] * labelMean;
    NormalEquationSolution solved = solve(new CholeskySolver(), left, right, 0);

    double[] x = solved.coefficients();
    double[] inverted = solved.aaInv().get();
    double[] diagonal = new double[unknowns];
    Arrays.setAll(diagonal, j -> inverted[Gramian.at(j, j)]);
    x[pivot] -= dot(meanRatios, x);
    meanRatios[pivot] = -1;
    diagonal[pivot] = 0;
    for (int i = 0; i < unknowns; i++) {
      for (int j = 0; j <= i; j++) {
        diagonal[pivot] +=
            (i == j ? 1 : 2) * meanRatios[i] * meanRatios[j] * inverted[Gramian.at(i, j)];
      }
    }
    for (int j = 0; j < unknowns; j++) {
      diagonal[j] /= statistics.weight() * (j < width ? deviations[j] * deviations[j] : 1);
    }
    return new Solution(modelAt(x, new double[1]), diagonal);
  }

  /**
   * Solves by L-BFGS or OWL-QN. An intercept makes the objective's last term zero, so in that case
   * both are left out.
   */
  private Solution solveByQuasiNewton(
      StoppingCriteria stopping, Option<scala.Function1<Object, Object>> lasso) {
    double share = unknowns > width ? 0 : 1;
    double[] left = new double[Gramian.at(width, 0)];
    double[] right = new double[width];
    for (int i = 0; i < width; i++) {
      for (int j = 0; j <= i; j++) {
        left[Gramian.at(i, j)] = hessian(i, j) + share * means[i] * means[j];
      }
      right[i] = labelCorrelation(i) + share * means[i] * labelMean;
    }
    NormalEquationSolution solved =
        solve(
            new QuasiNewtonSolver(false, stopping.maxIter(), stopping.tolerance(), lasso),
            left,
            right,
            share * labelMean);
    return new Solution(
        modelAt(solved.coefficients(), solved.objectiveHistory().get()), new double[1]);
  }

  /**
   * Calls MLlib's solver without an intercept. It then uses only the length of the vector of means.
   */
  private static NormalEquationSolution solve(
      NormalEquationSolver solver, double[] left, double[] right, double labelMean) {
    return solver.solve(
        labelMean,
        1 + labelMean * labelMean,
        new DenseVector(right),
        new DenseVector(left),
        new DenseVector(new double[right.length]));
  }

  private Coefficients modelAt(double[] x, double[] history) {
    double[] weights = new double[width];
    Arrays.setAll(weights, j -> x[j] * deviations[width] * inverse(j));
    double intercept =
        unknowns > width ? statistics.mean()[width] - dot(weights, statistics.mean()) : 0;
    return new Coefficients(weights, new double[] {intercept}, 1, history);
  }

  /** Returns an element of C plus the L2 term, for j up to i. */
  private double hessian(int i, int j) {
    return i == width ? 0 : correlation(i, j) + (i == j ? regularization.ridge(deviations[i]) : 0);
  }

  /** Returns an element of c. */
  private double labelCorrelation(int j) {
    return j == width ? 0 : correlation(width, j);
  }

  private double correlation(int i, int j) {
    return statistics.gramian()[Gramian.at(i, j)] / statistics.weight() * inverse(i) * inverse(j);
  }

  private static double dot(double[] shorter, double[] other) {
    return IntStream.range(0, shorter.length).mapToDouble(j -> shorter[j] * other[j]).sum();
  }

  private double inverse(int j) {
    return deviations[j] == 0 ? 0 : 1 / deviations[j];
  }
}
