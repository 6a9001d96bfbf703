package io.busbar.collectives.spark.internal.gang;

import java.util.Map;
import java.util.Optional;

/**
 * What Spark's scheduler knows of one attempt of a stage, at one moment.
 *
 * @param shuffle the one that the stage writes
 * @param left how many of its partitions have no output yet
 * @param ended the tasks that have ended, by their ids, each with its failure if it has one
 */
record StageTasks(
    int profile, int shuffle, int left, boolean anyHasStarted, Map<Long, Optional<String>> ended) {
  static final int NO_SHUFFLE = -1;
}
