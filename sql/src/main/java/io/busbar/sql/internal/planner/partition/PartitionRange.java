package io.busbar.sql.internal.planner.partition;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The adjacent partitions of a shuffle from {@code start} until {@code end}. */
public record PartitionRange(int start, int end) {
  public static PartitionRange of(int partition) {
    return new PartitionRange(partition, partition + 1);
  }

  /** Returns the size of these partitions, given that of each partition of the shuffle. */
  public long sum(long[] bytes) {
    return Arrays.stream(bytes, start, end).sum();
  }

  /** Cuts the range into as few as have at most {@code maxBytes} each, or else one partition. */
  public List<PartitionRange> cut(long[] bytes, double maxBytes) {
    List<PartitionRange> parts = new ArrayList<>();
    int first = start;
    long size = 0;
    for (int partition = start; partition < end; partition++) {
      if (size > 0 && bytes[partition] > 0 && size + bytes[partition] > maxBytes) {
        parts.add(new PartitionRange(first, partition));
        first = partition;
        size = 0;
      }
      size += bytes[partition];
    }
    parts.add(new PartitionRange(first, end));
    return parts;
  }
}
