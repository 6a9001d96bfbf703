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
 * Sends each block of a partition to the GPU while the next is being made. It only saves time, so
 * it gives up in silence; the rank that gets the partition finds the cause, and reports it.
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

  /** Takes the blocks that this thread's task is putting in Spark's cache under an id. */
  public static Iterator<InstanceBlock> of(Iterator<InstanceBlock> blocks, RDDBlockId id) {
    AssignedGpu assigned = TaskGpu.gpuOfTask();
    if (assigned == null) {
      return blocks;
    }
    DevicePartitionCache cache = DevicePartitionCache.ofExecutor();
    cache.drop(id); // Rows that are computed again may differ.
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

  /** Only now does Spark have the block, without which the rows would be swept away. */
  private void end(DevicePartitionCache cache, RDDBlockId id) {
    if (uploaded != null) {
      cache.keep(id, uploaded);
    }
    gpu.tryRun(() -> true); // Leaves a GPU that has failed, where closing it would throw.
    gpu.close();
    if (upload != null) {
      upload.close();
    }
  }
}
