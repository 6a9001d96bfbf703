package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.RowBlock;
import org.jspecify.annotations.Nullable;

/** A partition on its way to stay on the GPU. It gives up where there is no room for that. */
final class PartitionUpload implements AutoCloseable {
  private final TaskGpu gpu;
  private final DeviceBlockWriter writer;
  private @Nullable DevicePartition rows;

  PartitionUpload(TaskGpu gpu) {
    this.gpu = gpu;
    rows = new DevicePartition(gpu.gpu());
    writer = new DeviceBlockWriter(gpu, this::keep);
  }

  /** Returns whether it still goes on. */
  boolean add(RowBlock block) {
    if (rows != null) {
      writer.add(block);
    }
    return rows != null;
  }

  /** Returns the rows once they have arrived, or null if it has given up. */
  @Nullable DevicePartition finish() {
    if (rows != null) {
      writer.flush();
      gpu.stream().finish();
    }
    DevicePartition whole = rows;
    rows = null;
    return whole;
  }

  @Override
  public void close() {
    if (rows != null) {
      rows.close();
      rows = null;
    }
  }

  private void keep(DeviceBlock window) {
    if (rows != null && !rows.add(window, gpu)) {
      close();
    }
  }
}
