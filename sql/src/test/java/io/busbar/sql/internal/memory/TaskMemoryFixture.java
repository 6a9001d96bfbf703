package io.busbar.sql.internal.memory;

import org.apache.spark.SparkConf;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.memory.UnifiedMemoryManager;

/** Makes reservations against Spark's own memory manager, without a running Spark. */
public final class TaskMemoryFixture {
  private static final long HEAP_BYTES = 1L << 30;
  private static final SparkConf CONF = new SparkConf(false);

  private TaskMemoryFixture() {}

  public static TaskMemoryReservation limitedTo(long bytes) {
    return new TaskMemoryReservation(managerOf(HEAP_BYTES), bytes);
  }

  public static TaskMemoryManager managerOf(long bytes) {
    return new TaskMemoryManager(new UnifiedMemoryManager(CONF, bytes, 0, 1), 0);
  }

  public static TaskMemoryReservation ample() {
    return limitedTo(HEAP_BYTES);
  }
}
