package io.busbar.ml.internal.loop;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** What rank 0 sends the driver, so that another attempt need not start afresh. */
public interface Progress extends Serializable {
  int steps();

  /** Returns what the driver keeps, given what it had. */
  default Progress after(@Nullable Progress earlier) {
    return this;
  }
}
