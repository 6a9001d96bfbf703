package io.busbar.shuffle.internal.write;

import java.io.IOException;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/** Charges a writer's pages to Spark's task memory manager, and spills them when others need it. */
final class WriterMemory extends MemoryConsumer implements MapOutputWriter.TaskMemory {
  private final MapOutputWriter output;
  private final Thread owner = Thread.currentThread();

  WriterMemory(TaskMemoryManager manager, MapOutputWriter output) {
    super(manager, manager.pageSizeBytes(), MemoryMode.ON_HEAP);
    this.output = output;
  }

  @Override
  public boolean acquire(long bytes) {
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
    return trigger != this && Thread.currentThread() == owner ? output.spill() : 0;
  }
}
