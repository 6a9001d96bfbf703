package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.RowBlock;
import io.busbar.plugin.internal.AssignedGpu;
import java.util.Iterator;
import org.apache.spark.TaskContext;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Uploads each block of a partition to the GPU while the next is being packed. This is only an
 * optimization, so it gives up silently on failure. The rank that reads the partition meets the
 * same failure, and reports it.
 */
public final class DevicePreloader implements Iterator<InstanceBlock> {
  private final Iterator<InstanceBlock> blocks;
  private final TaskGpu gpu;
  private final @Nullable PartitionUpload upload;
  private @Nullable DevicePartition uploaded;
  private boolean ended;

  private DevicePreloader(Iterator<InstanceBlock> blocks, AssignedGpu assigned) {
    this.blocks = blocks;
    gpu = new TaskGpu(assigned, null);
    upload = gpu.tryEnqueue(() -> new PartitionUpload(gpu));
  }

  /** Wraps the blocks that the current task is putting in Spark's cache under {@code id}. */
  public static Iterator<InstanceBlock> of(Iterator<InstanceBlock> blocks, RDDBlockId id) {
    AssignedGpu assigned = TaskGpu.gpuOfTask();
    if (assigned == null) {
      return blocks;
    }
    DevicePartitionCache cache = DevicePartitionCache.ofExecutor();
    cache.drop(id); // Recomputed rows may differ from the old copy.
    cache.sweep();
    var preloader = new DevicePreloader(blocks, assigned);
    TaskContext.get()
        .addTaskCompletionListener((TaskCompletionListener) task -> preloader.end(cache, id));
    return preloader;
  }

  @Override
  public boolean hasNext() {
    if (!ended && !blocks.hasNext()) {
      ended = true;
      uploaded = upload == null ? null : gpu.tryEnqueue(upload::finish);
    }
    return !ended;
  }

  @Override
  public InstanceBlock next() {
    InstanceBlock block = blocks.next();
    PartitionUpload inProgress = upload;
    if (inProgress != null) {
      gpu.tryEnqueue(() -> inProgress.add(RowBlock.of(block)));
    }
    return block;
  }

  /**
   * Runs when the task ends. Only then does Spark have the block; a copy added earlier would be
   * swept.
   */
  private void end(DevicePartitionCache cache, RDDBlockId id) {
    if (uploaded != null) {
      cache.keep(id, uploaded);
    }
    gpu.tryRun(() -> true); // Detects a failed GPU, which would make close() throw.
    gpu.close();
    if (upload != null) {
      upload.close();
    }
  }
}
