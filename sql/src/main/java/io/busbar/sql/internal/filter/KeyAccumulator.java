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
 * Gathers the {@link KeySet}s of a stage's tasks on the driver, and gives up once they outgrow
 * their limit. Spark merges accumulators on the scheduler's thread, so a merge only adds the set to
 * a list, and {@link #toFilter} does the work later.
 */
final class KeyAccumulator extends AccumulatorV2<KeyAccumulator.PartitionKeys, Object> {
  private static final long serialVersionUID = 1;

  /**
   * The keys that one task collected.
   *
   * @param keys null if the task gave up, because they were too many
   */
  record PartitionKeys(int partition, @Nullable KeySet keys) implements Serializable {}

  private final long limitBytes;

  /**
   * In a task: its keys, once they are complete. The executor's heartbeat may serialize this list
   * at any time.
   */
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
   * Builds the filter, provided that every partition has sent its keys. Later calls return nothing.
   * It runs on the query's own thread, and does not block the scheduler.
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
    // The task's events may wait in Spark's listener queues, and must not hold on to the keys.
    task.reset();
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

  /** Spark's listeners retain the values of accumulators, so the value is only a count. */
  @Override
  public Object value() {
    return parts.size();
  }
}
