package io.busbar.shuffle.internal.write;

import java.io.IOException;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/** Charges a writer to Spark's task memory manager, and spills it when others need the memory. */
final class WriterMemory extends MemoryConsumer implements MapOutputWriter.TaskMemory {
  /** What has the memory. */
  interface Spillable {
    /** Returns the memory that it gave back. */
    long spill() throws IOException;
  }

  private final Thread owner = Thread.currentThread();
  private Spillable spillable;
  private boolean spilling;

  WriterMemory(TaskMemoryManager manager, Spillable spillable) {
    super(manager, manager.pageSizeBytes(), MemoryMode.ON_HEAP);
    this.spillable = spillable;
  }

  void setSpillable(Spillable newSpillable) {
    spillable = newSpillable;
  }

  /**
   * Refuses during a spill, which would else make the operator that asked for it spill in turn. It
   * also refuses a serializer's own threads, for which a spill may be waiting.
   */
  @Override
  public boolean acquire(long bytes) {
    if (Thread.currentThread() != owner || spilling) {
      return false;
    }
    long granted = acquireMemory(bytes);
    if (granted < bytes) {
      freeMemory(granted);
    }
    return granted == bytes;
  }

  @Override
  public void release(long bytes) {
    freeMemory(bytes);
  }

  /**
   * The pages take no lock, so another thread of the task, such as Python's, may not spill them.
   */
  @Override
  public long spill(long bytes, MemoryConsumer trigger) throws IOException {
    if (trigger == this || Thread.currentThread() != owner) {
      return 0;
    }
    spilling = true;
    try {
      return spillable.spill();
    } finally {
      spilling = false;
    }
  }
}
