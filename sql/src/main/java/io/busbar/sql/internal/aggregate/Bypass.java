package io.busbar.sql.internal.aggregate;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.sketch.RepeatedKeyDetector;
import org.jspecify.annotations.Nullable;

/**
 * Decides which rows go around a partial operator, straight to the shuffle: the first ones, until
 * their keys repeat.
 */
final class Bypass {
  private @Nullable RepeatedKeyDetector detector;

  /** {@code reducers} is the number of the shuffle's partitions, or 0 if no row may go around. */
  Bypass(int reducers) {
    detector = reducers > 0 ? new RepeatedKeyDetector(reducers) : null;
  }

  /** Returns whether the row with this grouping key goes around. */
  boolean takes(NormalizedKey key) {
    if (detector == null) {
      return false;
    }
    detector.add(key.hash(key.length()));
    if (detector.isWorthAggregating()) {
      detector = null;
    }
    return true;
  }
}
