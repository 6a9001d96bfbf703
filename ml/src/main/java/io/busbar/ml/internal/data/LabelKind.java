package io.busbar.ml.internal.data;

/** What a fit learns from, which decides the rows that are valid. */
public enum LabelKind {
  /** Labels that number classes from 0. */
  CLASS,
  /** Labels that are 0 or 1. */
  BINARY,
  /** Labels that are any finite number. */
  NUMBER,
  /** The vectors alone. */
  POSITION,
  /** The distances between the vectors. */
  DISTANCE,
  /** The vectors' directions, so none may be zero. */
  DIRECTION;

  /** More classes than this are a mistake, which MLlib may report in its own way. */
  private static final int MAX_CLASSES = 1 << 20;

  boolean allows(double label) {
    return hasClasses()
        ? label >= 0 && label < (this == BINARY ? 2 : MAX_CLASSES) && label == Math.rint(label)
        : Double.isFinite(label);
  }

  /** Squared distances must stay well within a double's range. */
  double largestFeature() {
    return this == DISTANCE || this == DIRECTION ? 0x1p480 : Double.MAX_VALUE;
  }

  boolean hasClasses() {
    return this == CLASS || this == BINARY;
  }
}
