package io.busbar.shuffle.internal.write;

import java.io.IOException;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/** Charges a writer to Spark's task memory manager, and spills it when others need the memory. */
final class WriterMemory extends MemoryConsumer implements MapOutputWriter.TaskMemory {
  /** The part of the writer that currently holds the memory. */
  interface Spillable {
    /** Spills, and returns the task memory that this released. */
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
   * Refuses during a spill, since acquiring could make the operator that triggered the spill spill
   * in turn. Also refuses a serializer's own threads, for which a spill may be waiting.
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
   * Spills only on the writer's own thread. The pages are not locked, so another thread of the
   * task, such as Python's, must not spill them.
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
