package io.busbar.ml.clustering;

import io.busbar.ml.internal.EstimatorWriter;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.compat.ParamDefaults;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.loop.IterationState;
import io.busbar.ml.internal.solver.KMeansInitializer;
import io.busbar.ml.internal.solver.LloydSolver;
import io.busbar.ml.internal.solver.StoppingCriteria;
import java.util.Arrays;
import org.apache.spark.ml.clustering.KMeansModel;
import org.apache.spark.ml.clustering.KMeansSummary;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import scala.Some;

/**
 * MLlib's k-means, trained in one barrier stage from the same initial centroids. It returns MLlib's
 * own model.
 */
public class KMeans extends org.apache.spark.ml.clustering.KMeans {
  private static final long serialVersionUID = 1;

  public KMeans() {
    this(Identifiable.randomUID("kmeans"));
  }

  public KMeans(String uid) {
    super(uid);
    ParamDefaults.seedAs(org.apache.spark.ml.clustering.KMeans.class, this);
  }

  /** Loads an estimator that Busbar or MLlib has saved. */
  public static KMeans load(String path) {
    var saved = read().load(path);
    return saved.copyValues(new KMeans(saved.uid()), ParamMap.empty());
  }

  @Override
  public KMeans copy(ParamMap extra) {
    return defaultCopy(extra);
  }

  @Override
  public MLWriter write() {
    return new EstimatorWriter(this);
  }

  @Override
  public KMeansModel fit(Dataset<?> dataset) {
    transformSchema(dataset.schema());
    boolean cosine = getDistanceMeasure().equals("cosine");
    return Fit.orMllib(
        this,
        new Fit.Input(
            dataset, "", getFeaturesCol(), cosine ? LabelKind.DIRECTION : LabelKind.DISTANCE),
        fit -> trainOn(dataset, fit, cosine),
        () -> super.fit(dataset));
  }

  private KMeansModel trainOn(Dataset<?> dataset, Fit fit, boolean cosine) {
    int width = fit.inputSummary().width();
    int rounds = getInitMode().equals("random") ? 0 : getInitSteps();
    KMeansInitializer initializer =
        KMeansInitializer.of(fit.spark(), fit.inputSummary(), getK(), getSeed(), rounds);
    FallbackToMllib.unless(
        initializer.suits(fit.inputSummary()), "its first centres would take too much memory");
    IterationState end =
        fit.run(
            new LloydSolver(
                width, cosine, initializer, new StoppingCriteria(getMaxIter(), getTol())));

    var centroids = new org.apache.spark.mllib.linalg.Vector[end.point().length / width];
    Arrays.setAll(
        centroids,
        k ->
            new org.apache.spark.mllib.linalg.DenseVector(
                Arrays.copyOfRange(end.point(), k * width, (k + 1) * width)));
    int steps = end.history().length;
    double cost = steps == 0 ? 0 : end.history()[steps - 1];
    var inner =
        new org.apache.spark.mllib.clustering.KMeansModel(
            centroids, getDistanceMeasure(), cost, steps);
    KMeansModel model = copyValues(new KMeansModel(uid(), inner).setParent(this), ParamMap.empty());
    model.setSummary(
        new Some<>(
            new KMeansSummary(
                model.transform(dataset),
                getPredictionCol(),
                getFeaturesCol(),
                getK(),
                steps,
                cost)));
    return model;
  }

  /** Needs a release of Spark that has this parameter, such as 4.3. */
  public KMeans setIntermediateStorageLevel(String value) {
    set("intermediateStorageLevel", value);
    return this;
  }

  // The setters return this class, so that a chain of them can be assigned to it.

  @Override
  public KMeans setFeaturesCol(String value) {
    super.setFeaturesCol(value);
    return this;
  }

  @Override
  public KMeans setPredictionCol(String value) {
    super.setPredictionCol(value);
    return this;
  }

  @Override
  public KMeans setWeightCol(String value) {
    super.setWeightCol(value);
    return this;
  }

  @Override
  public KMeans setK(int value) {
    super.setK(value);
    return this;
  }

  @Override
  public KMeans setInitMode(String value) {
    super.setInitMode(value);
    return this;
  }

  @Override
  public KMeans setInitSteps(int value) {
    super.setInitSteps(value);
    return this;
  }

  @Override
  public KMeans setDistanceMeasure(String value) {
    super.setDistanceMeasure(value);
    return this;
  }

  @Override
  public KMeans setMaxIter(int value) {
    super.setMaxIter(value);
    return this;
  }

  @Override
  public KMeans setTol(double value) {
    super.setTol(value);
    return this;
  }

  @Override
  public KMeans setSeed(long value) {
    super.setSeed(value);
    return this;
  }

  @Override
  public KMeans setSolver(String value) {
    super.setSolver(value);
    return this;
  }

  @Override
  public KMeans setMaxBlockSizeInMB(double value) {
    super.setMaxBlockSizeInMB(value);
    return this;
  }
}
