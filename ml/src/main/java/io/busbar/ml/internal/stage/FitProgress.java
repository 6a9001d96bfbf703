package io.busbar.ml.internal.stage;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** What rank 0 sends the driver, so that another attempt need not start afresh. */
public interface FitProgress extends Serializable {
  int steps();

  /** Returns what the driver keeps, given what it had. */
  default FitProgress mergeWith(@Nullable FitProgress earlier) {
    return this;
  }
}
