package io.busbar.ml.internal;

import io.busbar.ml.internal.compat.InitialModels;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Converts between an MLlib estimator and Busbar's estimator of the same name. */
public final class EstimatorConverter {
  private static final Logger LOG = LoggerFactory.getLogger(EstimatorConverter.class);
  private static final String MLLIB = "org.apache.spark.ml.";

  private EstimatorConverter() {}

  /**
   * Returns Busbar's estimator with all the settings of MLlib's, for Python's {@code install()}. A
   * subclass of MLlib's estimator may train in its own way, so it is returned unchanged.
   */
  public static Params toFit(Params estimator, String busbarClass) {
    try {
      Class<?> ours = Class.forName(busbarClass);
      if (estimator.getClass() != mllibClassOf(ours)) {
        return estimator;
      }
      Params copy = copyAs(ours, estimator);
      if (estimator instanceof LogisticRegression logistic) {
        InitialModels.copy(logistic, (LogisticRegression) copy);
      }
      return copy;
    } catch (ClassNotFoundException | LinkageError e) {
      LOG.warn("{} is left to MLlib: this build of Spark differs ({}).", estimator.uid(), e + "");
      return estimator;
    }
  }

  /**
   * Returns MLlib's estimator with the same parameters. A user's subclass is returned unchanged.
   */
  static Params toSave(Params estimator) {
    Class<?> type = estimator.getClass();
    return type.getName().matches("(io\\.)?busbar\\.ml\\..*")
        ? copyAs(mllibClassOf(type), estimator)
        : estimator;
  }

  private static Class<?> mllibClassOf(Class<?> ours) {
    Class<?> type = ours;
    while (!type.getName().startsWith(MLLIB)) {
      type = type.getSuperclass();
    }
    return type;
  }

  private static Params copyAs(Class<?> type, Params estimator) {
    try {
      Object made = type.getConstructor(String.class).newInstance(estimator.uid());
      return estimator.copyValues((Params) made, ParamMap.empty());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(type + " cannot be made from a uid", e);
    }
  }
}
