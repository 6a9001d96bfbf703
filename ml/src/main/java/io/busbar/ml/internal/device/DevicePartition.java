package io.busbar.ml.internal.device;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A counted reference to a partition's rows on a GPU. The memory is freed when the last reference
 * is closed.
 */
final class DevicePartition implements AutoCloseable {
  /** cuBLAS and cuSPARSE load fastest from addresses that are aligned so. */
  private static final long ALIGNMENT = 64;

  final Gpu gpu;
  final List<DeviceBlock> blocks = new ArrayList<>();
  private final List<PooledBuffer> memory = new ArrayList<>();

  DevicePartition(Gpu gpu) {
    this.gpu = gpu;
  }

  /**
   * Queues a copy of a {@link DeviceBlockWriter}'s window. Returns false if the GPU has no memory
   * to keep it.
   */
  boolean add(DeviceBlock window, TaskGpu task) {
    Matrix x = window.matrix();
    long doubles = (long) x.rows() * Double.BYTES;
    long[] from = {x.values(), window.labels(), window.weights(), x.starts(), x.columns()};
    long[] bytes = {
      x.size() * Double.BYTES,
      doubles,
      doubles,
      x.isDense() ? 0 : (x.rows() + 1L) * Integer.BYTES,
      x.isDense() ? 0 : x.size() * Integer.BYTES
    };
    long[] to = new long[from.length];
    long total = 0;
    for (int i = 0; i < from.length; i++) {
      to[i] = total;
      total += (bytes[i] + ALIGNMENT - 1) & -ALIGNMENT;
    }
    PooledBuffer own = task.mayKeep(total) ? gpu.devicePool().tryAllocate(total) : null;
    if (own == null) {
      return false;
    }
    memory.add(own);
    for (int i = 0; i < from.length; i++) {
      to[i] = from[i] == 0 ? 0 : own.address() + to[i];
      if (bytes[i] > 0) {
        own.allocation().writtenBy(task.stream().copy(from[i], to[i], bytes[i]), List.of());
      }
    }
    blocks.add(
        new DeviceBlock(
            new Matrix(x.rows(), x.width(), to[0], to[3], to[4], x.size()), to[1], to[2]));
    return true;
  }

  DevicePartition retain() {
    var other = new DevicePartition(gpu);
    other.blocks.addAll(blocks);
    memory.forEach(buffer -> other.memory.add(buffer.retain()));
    return other;
  }

  @Override
  public void close() {
    memory.forEach(PooledBuffer::close);
    memory.clear();
    blocks.clear();
  }
}
