package io.busbar.ml.internal.rank;

import io.busbar.collectives.Communicator;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.MemoryMode;

/** A rank's share of Spark's execution memory, and its executor's local directories. */
public final class TaskSpillSpace extends MemoryConsumer implements SpillableStore.Space {
  private final SparkEnv env = SparkEnv.get();
  private final long limit;

  /** All ranks must call this. */
  public TaskSpillSpace(Communicator comm) {
    this(comm, CachedBlocks.executorsOf(comm));
  }

  TaskSpillSpace(Communicator comm, int[] executors) {
    super(TaskContext.get().taskMemoryManager(), 0, MemoryMode.ON_HEAP);
    // Spark blocks a task until others release memory, and ranks never release any. So each rank
    // stays within an equal share of the memory that cached blocks cannot claim.
    MemoryManager memory = env.memoryManager();
    double forTasks =
        (memory.maxOnHeapStorageMemory() + memory.onHeapExecutionMemoryUsed())
            * (1 - env.conf().getDouble("spark.memory.storageFraction", 0.5));
    limit =
        (long) forTasks / IntStream.of(executors).filter(e -> e == executors[comm.rank()]).count();
  }

  @Override
  public long limit() {
    return limit;
  }

  @Override
  public boolean reserve(long bytes) {
    if (getUsed() + bytes > limit) {
      return false;
    }
    long granted = acquireMemory(bytes);
    if (granted < bytes) {
      release(granted);
    }
    return granted == bytes;
  }

  @Override
  public void release(long bytes) {
    if (bytes > 0) {
      freeMemory(bytes);
    }
  }

  @Override
  public long spill(long bytes, MemoryConsumer trigger) {
    return 0;
  }

  @Override
  public Path newFile() {
    return env.blockManager().diskBlockManager().createTempLocalBlock()._2().toPath();
  }

  @Override
  public OutputStream write(Path file) throws IOException {
    return env.serializerManager().wrapForEncryption(Files.newOutputStream(file));
  }

  @Override
  public InputStream read(Path file) throws IOException {
    return env.serializerManager().wrapForEncryption(Files.newInputStream(file));
  }
}
