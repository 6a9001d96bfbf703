package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.RowBlock;
import org.jspecify.annotations.Nullable;

/** Uploads one partition to stay on the GPU. It gives up if there is not enough memory. */
final class PartitionUpload implements AutoCloseable {
  private final TaskGpu gpu;
  private final DeviceBlockWriter writer;
  private @Nullable DevicePartition rows;

  PartitionUpload(TaskGpu gpu) {
    this.gpu = gpu;
    rows = new DevicePartition(gpu.gpu());
    writer = new DeviceBlockWriter(gpu, this::keep);
  }

  /** Returns false once the upload has given up. */
  boolean add(RowBlock block) {
    if (rows != null) {
      writer.add(block);
    }
    return rows != null;
  }

  /** Waits for the copies, and returns the partition, or null if the upload has given up. */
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
