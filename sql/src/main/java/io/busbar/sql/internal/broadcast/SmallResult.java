package io.busbar.sql.internal.broadcast;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.Partition;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.datasources.FilePartition;

/** Collects rows on the driver, unless they turn out to be too many. */
public final class SmallResult {
  private SmallResult() {}

  /**
   * Returns the rows in their order, as {@link RowChunk}s. Returns nothing if a task has more than
   * its share of {@code maxBytes}. Such a task stops there, and sends no rows.
   *
   * <p>A small file has one row group, which one task reads, however many splits it has. So the
   * shares are those of the tasks that start a file. Should the others have rows too, all together
   * still send at most {@code ceilingBytes}.
   */
  public static Optional<List<byte[]>> collect(
      RDD<InternalRow> rows, long maxBytes, long ceilingBytes) {
    long expected = Stream.of(rows.partitions()).filter(SmallResult::isLikelyToHaveRows).count();
    long share =
        Math.min(
            maxBytes / Math.max(1, expected), ceilingBytes / Math.max(1, rows.getNumPartitions()));
    List<byte[]> chunks =
        rows.toJavaRDD().mapPartitions(all -> chunksOf(all, share).iterator()).collect();
    return chunks.stream().anyMatch(chunk -> chunk.length == 0)
        ? Optional.empty()
        : Optional.of(chunks);
  }

  private static boolean isLikelyToHaveRows(Partition partition) {
    return !(partition instanceof FilePartition splits)
        || Stream.of(splits.files()).anyMatch(split -> split.start() == 0);
  }

  /** An empty array stands for too many rows. */
  static List<byte[]> chunksOf(java.util.Iterator<? extends InternalRow> rows, long maxBytes) {
    List<byte[]> chunks = new ArrayList<>();
    var chunk = new RowChunk(0);
    for (long bytes = 0; rows.hasNext(); ) {
      var row = (UnsafeRow) rows.next();
      bytes += Long.BYTES + row.getSizeInBytes();
      if (bytes > maxBytes) {
        return List.of(new byte[0]);
      } else if (chunk.add(row)) {
        chunks.add(chunk.take());
      }
    }
    if (!chunk.isEmpty()) {
      chunks.add(chunk.take());
    }
    return chunks;
  }
}
