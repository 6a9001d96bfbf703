package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import org.apache.spark.storage.BlockManagerId;

/**
 * Tells the readers of one shuffle where its outputs are, if they may be elsewhere than their map
 * statuses say. Thread-safe.
 */
public interface OutputLocator {
  /** For a shuffle whose outputs are never copied. */
  OutputLocator FIXED = new OutputLocator() {};

  /**
   * What a search found.
   *
   * @param holders by map id; an output that is in neither collection has no known copy
   * @param pending the outputs that are on their way to an executor
   * @param progress changes whenever the driver hears of a finished copy
   */
  record Found(Map<Long, String> holders, Set<Long> pending, long progress) {}

  /** Returns the executor to try first, by what is known without a search. */
  default String guess(BlockRange range) {
    return range.location().executorId();
  }

  /** Searches for outputs. One of the {@code suspects} is named only if no other has the output. */
  default Found find(Collection<Long> mapIds, Set<String> suspects) throws IOException {
    return new Found(Map.of(), Set.of(), 0);
  }

  /** Reports a copy that cannot be read, so that a search finds another if there is one. */
  default void giveUp(long mapId, String executorId) throws IOException {}

  /** Returns the location that a fetch failure must name for Spark to run the map task again. */
  default BlockManagerId locationToBlame(BlockRange range) {
    return range.location();
  }
}
