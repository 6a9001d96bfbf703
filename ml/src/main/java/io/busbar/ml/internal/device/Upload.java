package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.Block;
import org.jspecify.annotations.Nullable;

/** A partition on its way to stay on the GPU. It gives up where there is no room for that. */
final class Upload implements AutoCloseable {
  private final Accelerator gpu;
  private final ShardWriter writer;
  private @Nullable Resident rows;

  Upload(Accelerator gpu) {
    this.gpu = gpu;
    rows = new Resident(gpu.gpu());
    writer = new ShardWriter(gpu, this::keep);
  }

  /** Returns whether it still goes on. */
  boolean add(Block block) {
    if (rows != null) {
      writer.add(block);
    }
    return rows != null;
  }

  /** Returns the rows once they have arrived, or null if it has given up. */
  @Nullable Resident finish() {
    if (rows != null) {
      writer.flush();
      gpu.stream().finish();
    }
    Resident whole = rows;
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

  private void keep(Shard window) {
    if (rows != null && !rows.add(window, gpu)) {
      close();
    }
  }
}
