package io.busbar.ml.internal.program;

import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.pass.Scatter;
import java.util.Arrays;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.optim.CholeskySolver;
import org.apache.spark.ml.optim.NormalEquationSolution;
import org.apache.spark.ml.optim.NormalEquationSolver;
import org.apache.spark.ml.optim.QuasiNewtonSolver;
import org.apache.spark.ml.optim.SingularMatrixException;
import scala.Option;
import scala.Some;

/**
 * Least squares from the scatter of features and label, by MLlib's solvers. They take the mean
 * products of standardized columns, where an intercept is a last feature that is always 1.
 */
public final class NormalEquations {
  private final ScatterProgram.Result columns;
  private final int width;
  private final int unknowns;
  private final double[] deviations;
  private final Penalty penalty;

  /** A model, and for its summary the diagonal of the inverse of the weighted Gram matrix. */
  public record Solution(Coefficients model, double[] inverseDiagonal) {}

  public NormalEquations(ScatterProgram.Result columns, boolean intercept, Penalty penalty) {
    this.columns = columns;
    width = columns.mean().length - 1;
    unknowns = intercept ? width + 1 : width;
    deviations = new double[width + 1];
    Arrays.setAll(
        deviations, j -> Math.sqrt(columns.scatter()[Scatter.at(j, j)] / columns.weight()));
    LeftToMllib.unless(deviations[width] > 0, "the label is constant");
    this.penalty = penalty.dividedBy(deviations[width]);
  }

  public Solution solve(Limits limits) {
    NormalEquationSolution solved;
    if (penalty.hasLasso()) {
      double[] lasso = new double[unknowns];
      Arrays.setAll(lasso, j -> j < width ? penalty.lasso(deviations[j]) : 0);
      solved = solve(iterative(limits, new Some<>(Descent.lookUp(lasso))));
    } else {
      try {
        solved = solve(new CholeskySolver());
      } catch (SingularMatrixException e) {
        solved = solve(iterative(limits, Option.empty()));
      }
    }

    double[] x = solved.coefficients();
    double[] weights = new double[width];
    Arrays.setAll(weights, j -> x[j] * deviations[width] * inverse(j));
    double[] diagonal = {0};
    if (solved.aaInv().isDefined()) {
      double[] inverted = solved.aaInv().get();
      diagonal = new double[unknowns];
      Arrays.setAll(
          diagonal,
          j ->
              inverted[Scatter.at(j, j)]
                  / (columns.weight() * (j < width ? deviations[j] * deviations[j] : 1)));
    }
    return new Solution(
        new Coefficients(
            weights,
            new double[] {unknowns > width ? x[width] * deviations[width] : 0},
            1,
            solved.objectiveHistory().isDefined()
                ? solved.objectiveHistory().get()
                : new double[1]),
        diagonal);
  }

  private QuasiNewtonSolver iterative(
      Limits limits, Option<scala.Function1<Object, Object>> lasso) {
    return new QuasiNewtonSolver(unknowns > width, limits.steps(), limits.tolerance(), lasso);
  }

  /** Builds the equations anew, since a solver overwrites them. */
  private NormalEquationSolution solve(NormalEquationSolver solver) {
    double[] left = new double[Scatter.at(unknowns, 0)];
    double[] right = new double[unknowns];
    double[] means = new double[width];
    Arrays.setAll(means, this::mean);
    for (int i = 0; i < width; i++) {
      for (int j = 0; j <= i; j++) {
        left[Scatter.at(i, j)] = meanProduct(i, j);
      }
      left[Scatter.at(i, i)] += penalty.ridge(deviations[i]);
      right[i] = meanProduct(width, i);
    }
    if (unknowns > width) {
      System.arraycopy(means, 0, left, Scatter.at(width, 0), width);
      left[Scatter.at(width, width)] = 1;
      right[width] = mean(width);
    }
    return solver.solve(
        mean(width),
        meanProduct(width, width),
        new DenseVector(right),
        new DenseVector(left),
        new DenseVector(means));
  }

  private double mean(int j) {
    return columns.mean()[j] * inverse(j);
  }

  private double meanProduct(int i, int j) {
    return columns.scatter()[Scatter.at(i, j)] / columns.weight() * inverse(i) * inverse(j)
        + mean(i) * mean(j);
  }

  private double inverse(int j) {
    return deviations[j] == 0 ? 0 : 1 / deviations[j];
  }
}
