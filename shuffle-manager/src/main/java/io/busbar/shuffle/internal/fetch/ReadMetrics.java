package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockManagerId;

/** Counts a reader's fetches as stock Spark would count the same read. Used by one thread. */
public final class ReadMetrics {
  private final ShuffleReadMetricsReporter reporter;
  private final boolean batched;
  private final Predicate<BlockManagerId> isLocal;
  private long waitedNanos;
  private long requestNanos;
  private long sameExecutorBytes;

  /**
   * @param batched whether stock would fetch a map's adjacent blocks as one, and count them so
   * @param isLocal whether stock would read a location's blocks from this host's disks
   */
  public ReadMetrics(
      ShuffleReadMetricsReporter reporter, boolean batched, Predicate<BlockManagerId> isLocal) {
    this.reporter = reporter;
    this.batched = batched;
    this.isLocal = isLocal;
  }

  public long waitedNanos() {
    return waitedNanos;
  }

  ShuffleReadMetricsReporter reporter() {
    return reporter;
  }

  void addBlocks(BlockRange range) {
    addBlocks(range.location(), blocksOf(range));
  }

  /**
   * Counts the other blocks of a range that Spark's client has fetched and counted as one block.
   */
  void addUncountedBlocks(BlockRange range) {
    addBlocks(range.location(), blocksOf(range) - 1);
  }

  void addBytes(BlockManagerId from, long bytes) {
    if (isLocal.test(from)) {
      reporter.incLocalBytesRead(bytes);
    } else {
      reporter.incRemoteBytesRead(bytes);
    }
  }

  void addSameExecutorBytes(long bytes) {
    sameExecutorBytes += bytes;
  }

  /** Returns the bytes that this executor's own store has given since the last call. */
  long takeSameExecutorBytes() {
    long bytes = sameExecutorBytes;
    sameExecutorBytes = 0;
    return bytes;
  }

  void addRequest(BlockManagerId to, long nanos) {
    if (!isLocal.test(to)) {
      reporter.incRemoteReqsDuration(moreMillis(requestNanos, nanos));
      requestNanos += nanos;
    }
  }

  void addWait(long nanos) {
    reporter.incFetchWaitTime(moreMillis(waitedNanos, nanos));
    waitedNanos += nanos;
  }

  private int blocksOf(BlockRange range) {
    return batched ? 1 : range.blocks();
  }

  private void addBlocks(BlockManagerId from, int blocks) {
    if (isLocal.test(from)) {
      reporter.incLocalBlocksFetched(blocks);
    } else {
      reporter.incRemoteBlocksFetched(blocks);
    }
  }

  /**
   * Returns by how many whole milliseconds a total grows. Most steps take under a millisecond, so
   * rounding each one would lose them.
   */
  private static long moreMillis(long earlierNanos, long nanos) {
    return TimeUnit.NANOSECONDS.toMillis(earlierNanos + nanos)
        - TimeUnit.NANOSECONDS.toMillis(earlierNanos);
  }
}
