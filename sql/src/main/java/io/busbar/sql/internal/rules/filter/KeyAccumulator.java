package io.busbar.sql.internal.rules.filter;

import java.io.Serializable;
import java.util.BitSet;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/** Merges the keys of a stage's tasks on the driver, and gives up once they outgrow their limit. */
final class KeyAccumulator extends AccumulatorV2<KeyAccumulator.Part, Object> {
  private static final long serialVersionUID = 1;

  /**
   * What one task found.
   *
   * @param keys null if they were too many
   */
  record Part(int partition, @Nullable KeySet keys) implements Serializable {}

  private final long limitBytes;

  /** In a task: its part, once that is complete. Heartbeats serialize this at any time. */
  private final CopyOnWriteArrayList<Part> parts = new CopyOnWriteArrayList<>();

  // On the driver.
  private transient @Nullable KeySet merged = new KeySet();
  private final transient BitSet partitions = new BitSet();

  KeyAccumulator(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** Returns the keys, once, and only if every partition's are among them. */
  synchronized Optional<KeySet> take(int partitionCount) {
    KeySet keys = partitions.cardinality() == partitionCount ? merged : null;
    merged = null;
    return Optional.ofNullable(keys);
  }

  @Override
  public void add(Part part) {
    parts.add(part);
  }

  @Override
  public synchronized void merge(AccumulatorV2<Part, Object> task) {
    for (Part part : ((KeyAccumulator) task).parts) {
      KeySet keys = merged;
      merged = null; // Spark only logs a failure here, and half a merge must give no filter.
      if (keys != null && part.keys != null) {
        keys.add(part.keys);
        partitions.set(part.partition);
        merged = keys.mergedBytes() <= limitBytes ? keys : null;
      }
    }
  }

  @Override
  public boolean isZero() {
    return parts.isEmpty();
  }

  @Override
  public AccumulatorV2<Part, Object> copy() {
    var copy = new KeyAccumulator(limitBytes);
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
