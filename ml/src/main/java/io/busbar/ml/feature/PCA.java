package io.busbar.ml.feature;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.solver.GramianSolver;
import io.busbar.ml.internal.solver.PrincipalComponents;
import org.apache.spark.ml.feature.PCAModel;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;

/**
 * MLlib's PCA, whose covariance matrix is computed in one barrier stage. It returns MLlib's own
 * model.
 */
public class PCA extends org.apache.spark.ml.feature.PCA {
  private static final long serialVersionUID = 1;

  /** The covariance matrix of more features would not fit in an array. */
  private static final int MAX_FEATURES = 46_340;

  public PCA() {}

  public PCA(String uid) {
    super(uid);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static PCA load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new PCA(saved.uid()), ParamMap.empty());
  }

  @Override
  public PCA copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public PCAModel fit(Dataset<?> dataset) {
    transformSchema(dataset.schema());
    return Fit.orMllib(
        this,
        new Fit.Input(dataset, "", getInputCol(), LabelKind.FEATURES_ONLY),
        this::trainOn,
        () -> super.fit(dataset));
  }

  private PCAModel trainOn(Fit fit) {
    int width = fit.inputSummary().width();
    FallbackToMllib.unless(getK() <= width, "k is more than the features");
    FallbackToMllib.unless(width <= MAX_FEATURES, "the covariance matrix is too large");
    PrincipalComponents found = PrincipalComponents.of(gramianOf(fit, width), width, getK());
    var model =
        new PCAModel(
            uid(),
            new DenseMatrix(width, getK(), found.vectors()),
            new DenseVector(found.explainedVariance()));
    return copyValues(model.setParent(this), ParamMap.empty());
  }

  /**
   * Fails if a variance overflows. Falling back would not help, since MLlib may never return from
   * decomposing such a matrix.
   */
  private double[] gramianOf(Fit fit, int width) {
    try {
      return fit.run(new GramianSolver(fit.inputSummary(), width)).gramian();
    } catch (FallbackToMllib.Overflow unused) {
      throw new IllegalArgumentException(
          "The variance of a feature in "
              + getInputCol()
              + " overflows a double, so PCA has no result. Scale it first, as MaxAbsScaler does.");
    }
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public PCA setInputCol(String value) {
    super.setInputCol(value);
    return this;
  }

  @Override
  public PCA setOutputCol(String value) {
    super.setOutputCol(value);
    return this;
  }

  @Override
  public PCA setK(int value) {
    super.setK(value);
    return this;
  }
}
