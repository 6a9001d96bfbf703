package io.busbar.ml.internal.loop;

import java.io.Serializable;

/**
 * The sequential part of a fit, such as its optimizer. Only one copy runs, on rank 0 or on the
 * driver, so ranks that round differently cannot diverge.
 */
public interface Solver<R extends Serializable> extends Serializable {
  R run(TrainingData rows);

  /** Estimates how much heap the solver needs. */
  long stateBytes();
}
