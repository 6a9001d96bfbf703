package io.busbar.sql.internal.memory;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/**
 * Accounts for heap memory that an operator takes from Spark's task memory manager, and gives back
 * by spilling. When Spark has no more, {@link #acquire} fails and the operator spills by itself.
 * When another operator of the task needs memory, Spark makes this one spill.
 */
public final class SpillableMemory extends MemoryConsumer implements MemoryBudget {
  /** Writes the operator's data to disk and releases its memory, if it can. */
  public interface Spiller {
    void spill() throws IOException;
  }

  /**
   * Spark is asked for this much at a time. An operator may also hold this much without Spark's
   * consent, so that it makes progress when others hold all of the task's memory.
   */
  private static final long STEP_BYTES = 1 << 20;

  private final long limitBytes;
  private final AtomicLong grantedBytes = new AtomicLong();
  private volatile Spiller spiller = () -> {};
  private long heldBytes;
  private long peakBytes;
  private boolean acquiring;
  private boolean forced;

  public SpillableMemory(TaskMemoryManager manager, long limitBytes) {
    super(manager, manager.pageSizeBytes(), MemoryMode.ON_HEAP);
    this.limitBytes = limitBytes;
  }

  public void setSpiller(Spiller spiller) {
    this.spiller = spiller;
  }

  /**
   * While set, every request succeeds. That is for a single row, which cannot be spilled in parts.
   */
  public void setForced(boolean forced) {
    this.forced = forced;
  }

  @Override
  public boolean acquire(long bytes) {
    long needed = heldBytes + bytes;
    if (needed > limitBytes && !forced) {
      return false;
    }
    if (needed > grantedBytes.get() && !askSpark(needed) && needed > STEP_BYTES && !forced) {
      return false;
    }
    heldBytes = needed;
    peakBytes = Math.max(peakBytes, needed);
    return true;
  }

  @Override
  public void release(long bytes) {
    heldBytes -= bytes;
    long granted = grantedBytes.get();
    long surplus = granted - heldBytes - STEP_BYTES;
    if (surplus > 0 && grantedBytes.compareAndSet(granted, granted - surplus)) {
      freeMemory(surplus);
    }
  }

  /** Unlike the other methods, this may be called by any thread. */
  @Override
  public void releaseAll() {
    heldBytes = 0;
    freeMemory(grantedBytes.getAndSet(0));
  }

  public long heldBytes() {
    return heldBytes;
  }

  public long peakBytes() {
    return peakBytes;
  }

  @Override
  public long spill(long bytes, MemoryConsumer trigger) throws IOException {
    if (acquiring) {
      return 0; // The operator is in the middle of a change.
    }
    long before = grantedBytes.get();
    spiller.spill();
    return Math.max(0, before - grantedBytes.get());
  }

  private boolean askSpark(long totalBytes) {
    acquiring = true;
    try {
      long granted = acquireMemory(Math.max(STEP_BYTES, totalBytes - grantedBytes.get()));
      return grantedBytes.addAndGet(granted) >= totalBytes;
    } finally {
      acquiring = false;
    }
  }
}
