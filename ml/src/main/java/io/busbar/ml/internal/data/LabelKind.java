package io.busbar.ml.internal.data;

/**
 * What a fit learns from: a kind of label, or the features alone. It decides which rows are valid.
 */
public enum LabelKind {
  /** Class indices from 0. */
  CLASS,
  /** Labels that are 0 or 1. */
  BINARY,
  /** Labels that are any finite number. */
  NUMBER,
  /** No labels, and any finite features, as for PCA. */
  FEATURES_ONLY,
  /** No labels, and Euclidean distances between the features, as for k-means. */
  DISTANCE,
  /** No labels, and cosine distances, so no vector may be zero. */
  DIRECTION;

  /** More classes than this are taken for a mistake, and left to MLlib to report. */
  private static final int MAX_CLASSES = 1 << 20;

  boolean allows(double label) {
    return hasClasses()
        ? label >= 0 && label < (this == BINARY ? 2 : MAX_CLASSES) && label == Math.rint(label)
        : Double.isFinite(label);
  }

  /**
   * Returns the largest magnitude of a feature. Squared distances must stay well within a double's
   * range.
   */
  double largestFeature() {
    return this == DISTANCE || this == DIRECTION ? 0x1p480 : Double.MAX_VALUE;
  }

  boolean hasClasses() {
    return this == CLASS || this == BINARY;
  }
}
