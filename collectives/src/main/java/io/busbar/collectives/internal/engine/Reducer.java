package io.busbar.collectives.internal.engine;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.memory.internal.reduction.HostReduction;
import org.jspecify.annotations.Nullable;

/** Runs a rank's reductions where the data is: on its GPU, or else on the CPU. Not thread-safe. */
public final class Reducer implements AutoCloseable {
  private final HostReduction host = new HostReduction();
  private @Nullable GpuStream stream;

  public static ElementwiseOp operatorOf(ReduceOp op) {
    return switch (op) {
      case SUM, AVERAGE -> ElementwiseOp.SUM;
      case MIN -> ElementwiseOp.MIN;
      case MAX -> ElementwiseOp.MAX;
      case PRODUCT -> ElementwiseOp.PRODUCT;
      case AND -> ElementwiseOp.AND;
      case OR -> ElementwiseOp.OR;
      case XOR -> ElementwiseOp.XOR;
    };
  }

  void onHost(ReduceOp op, Elements target, long offset, long operand, long bytes, int divisor) {
    target.reduce(host, operatorOf(op), offset, operand, bytes, divisor);
  }

  /** Only queues the work; the buffers' events keep later uses in order. */
  public void onDevice(
      ReduceOp op, Elements target, long offset, PooledBuffer operand, long bytes) {
    if (bytes > 0) {
      try (PooledBuffer range = target.sliceOfBuffer(offset, bytes)) {
        streamOf(range).reduce(operatorOf(op), target.type(), range, operand);
      }
    }
  }

  /** Divides a sum by the number of ranks if the operator is {@code AVERAGE}. */
  public void finish(ReduceOp op, Elements sum, int ranks) {
    if (op != ReduceOp.AVERAGE || sum.count() == 0) {
      return;
    }
    if (!sum.onDevice()) {
      sum.divide(host, ranks);
      return;
    }
    try (PooledBuffer range = sum.sliceOfBuffer(0, sum.bytes())) {
      streamOf(range).divide(sum.type(), range, ranks).await();
    }
  }

  private GpuStream streamOf(PooledBuffer buffer) {
    if (stream == null) {
      stream = Gpu.of(buffer).newStream();
    }
    return stream;
  }

  @Override
  public void close() {
    if (stream != null) {
      stream.close();
    }
  }
}
