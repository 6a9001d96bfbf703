package io.busbar.shuffle.internal.format;

import org.apache.spark.storage.BlockManagerId;

/**
 * The blocks of one map task for adjacent reduce partitions. They are stored contiguously, so they
 * are fetched as one unit.
 *
 * @param first the first partition
 * @param end the partition after the last
 * @param blocks how many of the blocks are not empty; {@link #MERGED} for a push-merged chunk
 * @param estimatedBytes from the map status; the stored range may be larger or smaller
 */
public record BlockRange(
    BlockManagerId location,
    long mapId,
    int mapIndex,
    int first,
    int end,
    int blocks,
    long estimatedBytes) {
  /**
   * A durable block is at most this many times the size in its map status. Spark's client budgets
   * its memory by the reported sizes, so its limits are divided by this factor.
   */
  public static final int MAX_UNDERESTIMATE = 8;

  /** The executor id in the location of an output whose place only the driver knows. */
  public static final String NO_EXECUTOR = "busbar-copy";

  /** Marks a push-merged chunk: any number of blocks of one partition, from any map tasks. */
  public static final int MERGED = -1;
}
