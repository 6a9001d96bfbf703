package io.busbar.plugin.internal.status;

import java.util.List;
import java.util.Map;

/** A part of an executor's runtime that has something to report. Called on any thread. */
public interface MetricSource {
  /** Adds its metrics and its ranks. */
  void measure(Map<String, Long> metrics, List<Report.Rank> ranks);

  /** Hands over what it has counted for each shuffle. */
  default void drainInto(ShuffleMetrics shuffleMetrics) {}
}
