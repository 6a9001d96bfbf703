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
  private @Nullable DevicePartition whole;
  private boolean ended;

  private DevicePreloader(Iterator<InstanceBlock> blocks, AssignedGpu assigned) {
    this.blocks = blocks;
    gpu = new TaskGpu(assigned, null);
    upload = gpu.attemptQueuing(() -> new PartitionUpload(gpu));
  }

  /** Takes the blocks that this thread's task is putting in Spark's cache under an id. */
  public static Iterator<InstanceBlock> of(Iterator<InstanceBlock> blocks, RDDBlockId id) {
    AssignedGpu assigned = TaskGpu.gpuOfTask();
    if (assigned == null) {
      return blocks;
    }
    DevicePartitionCache residents = DevicePartitionCache.ofExecutor();
    residents.drop(id); // Rows that are computed again may differ.
    residents.sweep();
    var preload = new DevicePreloader(blocks, assigned);
    TaskContext.get()
        .addTaskCompletionListener((TaskCompletionListener) task -> preload.end(residents, id));
    return preload;
  }

  @Override
  public boolean hasNext() {
    if (!ended && !blocks.hasNext()) {
      ended = true;
      whole = upload == null ? null : gpu.attemptQueuing(upload::finish);
    }
    return !ended;
  }

  @Override
  public InstanceBlock next() {
    InstanceBlock block = blocks.next();
    PartitionUpload going = upload;
    if (going != null) {
      gpu.attemptQueuing(() -> going.add(RowBlock.of(block)));
    }
    return block;
  }

  /** Only now does Spark have the block, without which the rows would be swept away. */
  private void end(DevicePartitionCache residents, RDDBlockId id) {
    if (whole != null) {
      residents.keep(id, whole);
    }
    gpu.attempt(() -> true); // Leaves a GPU that has failed, where closing it would throw.
    gpu.close();
    if (upload != null) {
      upload.close();
    }
  }
}
