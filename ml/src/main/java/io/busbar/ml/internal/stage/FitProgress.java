package io.busbar.ml.internal.stage;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The state that rank 0 reports to the driver, so that another attempt can resume after a failure.
 */
public interface FitProgress extends Serializable {
  int steps();

  /** Returns what the driver should keep, given the progress that it already had. */
  default FitProgress mergeWith(@Nullable FitProgress earlier) {
    return this;
  }
}
