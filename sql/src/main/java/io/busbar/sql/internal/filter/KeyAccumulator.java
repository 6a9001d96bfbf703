package io.busbar.sql.internal.filter;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/**
 * Holds the keys of a stage's tasks on the driver, and gives up once they outgrow their limit. It
 * only lists them, since Spark calls it on the scheduler's thread.
 */
final class KeyAccumulator extends AccumulatorV2<KeyAccumulator.PartitionKeys, Object> {
  private static final long serialVersionUID = 1;

  /**
   * What one task found.
   *
   * @param keys null if they were too many
   */
  record PartitionKeys(int partition, @Nullable KeySet keys) implements Serializable {}

  private final long limitBytes;

  /** In a task: its part, once that is complete. Heartbeats serialize this at any time. */
  private final CopyOnWriteArrayList<PartitionKeys> parts = new CopyOnWriteArrayList<>();

  // On the driver.
  private final transient DriverKeyMemory memory;
  private final transient BitSet partitions = new BitSet();
  private transient @Nullable List<KeySet> received = new ArrayList<>();
  private transient long receivedBytes;

  KeyAccumulator(long limitBytes, DriverKeyMemory memory) {
    this.limitBytes = limitBytes;
    this.memory = memory;
  }

  /**
   * Turns the keys into a filter, once, and only if every partition's are among them. It runs on
   * the query's own thread, and the scheduler does not wait for it.
   */
  Optional<RuntimeFilter> toFilter(int partitionCount, long filterLimitBytes) {
    try {
      List<KeySet> keys = take(partitionCount);
      return keys.isEmpty()
          ? Optional.empty()
          : RuntimeFilter.of(keys, filterLimitBytes, bytes -> memory.acquire(this, bytes));
    } finally {
      memory.releaseAll(this);
    }
  }

  private synchronized List<KeySet> take(int partitionCount) {
    List<KeySet> keys = received;
    received = null;
    return keys != null && partitions.cardinality() == partitionCount ? keys : List.of();
  }

  @Override
  public void add(PartitionKeys part) {
    parts.add(part);
  }

  @Override
  public synchronized void merge(AccumulatorV2<PartitionKeys, Object> task) {
    for (PartitionKeys part : ((KeyAccumulator) task).parts) {
      if (received == null) {
        break;
      } else if (part.keys != null && hasRoomFor(part.keys.bitmap().length)) {
        received.add(part.keys);
        partitions.set(part.partition);
      } else {
        received = null;
        memory.releaseAll(this);
      }
    }
    task.reset(); // Else the events that wait for Spark's listeners would hold the keys.
  }

  private boolean hasRoomFor(long bytes) {
    receivedBytes += bytes;
    return receivedBytes <= limitBytes && memory.acquire(this, bytes);
  }

  @Override
  public boolean isZero() {
    return parts.isEmpty();
  }

  @Override
  public AccumulatorV2<PartitionKeys, Object> copy() {
    var copy = new KeyAccumulator(limitBytes, memory);
    copy.parts.addAll(parts);
    return copy;
  }

  @Override
  public void reset() {
    parts.clear();
  }

  /** Listeners keep values, so this is none of the keys. */
  @Override
  public Object value() {
    return parts.size();
  }
}
