package io.busbar.shuffle.internal.format;

import org.apache.spark.storage.BlockManagerId;

/**
 * The blocks of one map task for adjacent partitions. They lie together, so they are fetched as
 * one.
 *
 * @param end the partition after the last
 * @param blocks how many of them are not empty; {@link #MERGED} for a chunk of pushed blocks
 * @param estimatedBytes from the map status; never size a buffer by it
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
   * A durable block is at most this many times its reported size. Spark's client plans its memory
   * by that size, so its limits are cut by as much.
   */
  public static final int MAX_UNDERESTIMATE = 8;

  /** Any number of blocks of one partition, from any map tasks. */
  public static final int MERGED = -1;
}
