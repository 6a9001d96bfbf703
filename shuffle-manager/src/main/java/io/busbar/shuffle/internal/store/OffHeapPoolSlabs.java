package io.busbar.shuffle.internal.store;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.SlabSource;
import java.util.UUID;
import org.apache.spark.SparkEnv;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempShuffleBlockId;

/** Native memory that is charged to Spark's off-heap storage pool. */
public final class OffHeapPoolSlabs implements SlabSource {
  private final SparkEnv env;
  private final BlockId owner = new TempShuffleBlockId(UUID.randomUUID());

  public OffHeapPoolSlabs(SparkEnv env) {
    this.env = env;
  }

  @Override
  public MemoryKind kind() {
    return MemoryKind.HOST;
  }

  @Override
  public long allocate(long bytes) {
    if (!env.memoryManager().acquireStorageMemory(owner, bytes, MemoryMode.OFF_HEAP)) {
      return 0;
    }
    long address = HOST.allocate(bytes);
    if (address == 0) {
      env.memoryManager().releaseStorageMemory(bytes, MemoryMode.OFF_HEAP);
    }
    return address;
  }

  @Override
  public void free(long address, long bytes) {
    HOST.free(address, bytes);
    env.memoryManager().releaseStorageMemory(bytes, MemoryMode.OFF_HEAP);
  }
}
