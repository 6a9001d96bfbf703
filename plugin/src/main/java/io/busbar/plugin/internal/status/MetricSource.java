package io.busbar.plugin.internal.status;

import java.util.List;
import java.util.Map;

/** A component or service of an executor that contributes to its reports. Called on any thread. */
public interface MetricSource {
  /** Adds the current values of its metrics, and the ranks that it has run. */
  void measure(Map<String, Long> metrics, List<Report.Rank> ranks);

  /** Moves its per-shuffle counts since the last call into {@code shuffleMetrics}. */
  default void drainInto(ShuffleMetrics shuffleMetrics) {}
}
