package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.pass.Gramian;
import org.netlib.util.intW;

/**
 * The leading eigenvectors of a centred Gramian.
 *
 * @param vectors the eigenvectors, concatenated, by descending eigenvalue
 * @param explainedVariance the fraction of the total variance that each explains
 */
public record PrincipalComponents(double[] vectors, double[] explainedVariance) {
  /** The workspace of LAPACK's dsyevr for each column, enough for its blocked algorithm. */
  private static final int WORK = 64;

  /**
   * Computes only the {@code count} leading eigenvectors, whereas MLlib decomposes the whole
   * matrix.
   */
  public static PrincipalComponents of(double[] gramian, int width, int count) {
    double[] matrix = new double[width * width];
    double total = 0;
    for (int i = 0; i < width; i++) {
      System.arraycopy(gramian, Gramian.at(i, 0), matrix, i * width, i + 1);
      total += gramian[Gramian.at(i, i)];
    }
    FallbackToMllib.unless(
        Double.isFinite(total) && total > 0, "the vectors have no finite variance");
    double[] values = new double[width];
    double[] ascending = new double[width * count];
    intW found = new intW(0);
    intW status = new intW(0);
    dev.ludovic
        .netlib
        .lapack
        .LAPACK
        .getInstance()
        .dsyevr(
            "V",
            "I",
            "U",
            width,
            matrix,
            width,
            0,
            0,
            width - count + 1,
            width,
            0,
            found,
            values,
            ascending,
            width,
            new int[2 * width],
            new double[WORK * width],
            WORK * width,
            new int[WORK * width],
            WORK * width,
            status);
    FallbackToMllib.unless(status.val == 0 && found.val == count, "LAPACK found no eigenvectors");

    var components = new PrincipalComponents(new double[width * count], new double[count]);
    for (int i = 0; i < count; i++) {
      System.arraycopy(ascending, (count - 1 - i) * width, components.vectors, i * width, width);
      components.explainedVariance[i] = Math.max(0, values[count - 1 - i]) / total;
    }
    return components;
  }
}
