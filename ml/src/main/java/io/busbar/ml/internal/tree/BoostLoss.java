package io.busbar.ml.internal.tree;

import org.apache.spark.mllib.util.MLUtils$;

/** The loss of gradient boosting. For the logistic loss, the labels 0 and 1 stand for -1 and 1. */
enum BoostLoss {
  SQUARED,
  ABSOLUTE,
  LOGISTIC;

  /** Returns the target of the first tree. */
  double target(double label) {
    return this == LOGISTIC ? 2 * label - 1 : label;
  }

  /** Returns the target of the next tree. */
  double negativeGradient(double prediction, double label) {
    double target = target(label);
    return switch (this) {
      case SQUARED -> 2 * (target - prediction);
      case ABSOLUTE -> target - prediction < 0 ? -1 : 1;
      case LOGISTIC -> 4 * target / (1 + Math.exp(2 * target * prediction));
    };
  }

  double error(double prediction, double label) {
    double target = target(label);
    return switch (this) {
      case SQUARED -> (target - prediction) * (target - prediction);
      case ABSOLUTE -> Math.abs(target - prediction);
      case LOGISTIC -> 2 * MLUtils$.MODULE$.log1pExp(-2 * target * prediction);
    };
  }
}
