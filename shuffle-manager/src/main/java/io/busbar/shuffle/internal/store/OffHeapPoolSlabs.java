package io.busbar.shuffle.internal.store;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.SlabSource;
import java.util.UUID;
import org.apache.spark.SparkEnv;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempShuffleBlockId;
import org.jspecify.annotations.Nullable;

/** Native memory that is charged to Spark's off-heap storage pool. */
public final class OffHeapPoolSlabs implements SlabSource {
  private final SparkEnv env;
  private final SlabSource source;
  private final BlockId owner = new TempShuffleBlockId(UUID.randomUUID());

  public OffHeapPoolSlabs(SparkEnv env, SlabSource source) {
    this.env = env;
    this.source = source;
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
    long address = source.allocate(bytes);
    if (address == 0) {
      env.memoryManager().releaseStorageMemory(bytes, MemoryMode.OFF_HEAP);
    }
    return address;
  }

  @Override
  public void free(long address, long bytes) {
    source.free(address, bytes);
    env.memoryManager().releaseStorageMemory(bytes, MemoryMode.OFF_HEAP);
  }

  @Override
  public @Nullable SharedSegment segmentAt(long address) {
    return source.segmentAt(address);
  }
}
