package io.busbar.ml.internal.compat;

import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.classification.LogisticRegressionModel;
import scala.Option;

/**
 * Copies logistic regression's initial model by reflection: it is not a {@code Param}, and has no
 * getter.
 */
public final class InitialModels {
  private InitialModels() {}

  public static void copy(LogisticRegression from, LogisticRegression to) {
    Option<?> initial;
    try {
      initial = (Option<?>) FieldUtils.readField(from, "optInitialModel", true);
    } catch (IllegalAccessException | IllegalArgumentException e) {
      throw new LinkageError("LogisticRegression has no field optInitialModel", e);
    }
    if (initial.isDefined()) {
      to.setInitialModel((LogisticRegressionModel) initial.get());
    }
  }
}
