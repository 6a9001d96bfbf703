package io.busbar.ml.internal.pass;

/**
 * The loss of one row, as a function of its scores. {@code ml.cu} has the same constants, in this
 * order.
 */
public enum Loss {
  LOGISTIC {
    @Override
    double apply(
        double[] scores, int at, int outputs, double label, double parameter, double scale) {
      double margin = scores[at];
      double small = Math.exp(-Math.abs(margin));
      scores[at] = (margin >= 0 ? 1 : small) / (1 + small) - label;
      return Math.log1p(small) + Math.max(0, label > 0 ? -margin : margin);
    }
  },

  SOFTMAX {
    @Override
    double apply(
        double[] scores, int at, int outputs, double label, double parameter, double scale) {
      double highest = scores[at];
      for (int k = 1; k < outputs; k++) {
        highest = Math.max(highest, scores[at + k]);
      }
      double gap = highest - scores[at + (int) label];
      double total = 0;
      for (int k = 0; k < outputs; k++) {
        scores[at + k] = Math.exp(scores[at + k] - highest);
        total += scores[at + k];
      }
      for (int k = 0; k < outputs; k++) {
        scores[at + k] /= total;
      }
      scores[at + (int) label] -= 1;
      return gap + Math.log(total);
    }
  },

  HINGE {
    @Override
    double apply(
        double[] scores, int at, int outputs, double label, double parameter, double scale) {
      double sign = 2 * label - 1;
      double shortfall = 1 - sign * scores[at];
      scores[at] = shortfall > 0 ? -sign : 0;
      return Math.max(0, shortfall);
    }
  },

  /** Its parameter is the factor by which labels are scaled. */
  SQUARED {
    @Override
    double apply(
        double[] scores, int at, int outputs, double label, double parameter, double scale) {
      scores[at] -= label * parameter;
      return scores[at] * scores[at] / 2;
    }
  },

  /** Its parameter is epsilon. It is the only loss that uses {@code scale}. */
  HUBER {
    @Override
    double apply(
        double[] scores, int at, int outputs, double label, double parameter, double scale) {
      double error = scores[at] - label;
      double derivative =
          Math.abs(error) <= scale * parameter ? error / scale : Math.copySign(parameter, error);
      scores[at] = derivative;
      return derivative * error + scale * (1 - derivative * derivative) / 2;
    }

    @Override
    double derivativeByScale(double derivative) {
      return (1 - derivative * derivative) / 2;
    }
  };

  /**
   * Returns the loss, and replaces each of the row's scores by the loss's derivative with respect
   * to it.
   */
  abstract double apply(
      double[] scores, int at, int outputs, double label, double parameter, double scale);

  /**
   * Returns the loss's derivative with respect to the scale, given that with respect to the score.
   */
  double derivativeByScale(double derivative) {
    return 0;
  }
}
