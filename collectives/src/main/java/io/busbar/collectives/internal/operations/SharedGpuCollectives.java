package io.busbar.collectives.internal.operations;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.BlockLayout;
import io.busbar.collectives.internal.schedule.GpuGroups;
import io.busbar.collectives.internal.schedule.Placement;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The reductions for ranks that share a GPU: first within each of the {@link GpuGroups}, and then
 * among their leaders. If that is not possible, a method changes nothing and returns false on all
 * ranks, and the caller uses messages. Not thread-safe.
 */
final class SharedGpuCollectives implements AutoCloseable {
  /**
   * A heap array must be copied to shared memory. That goes in windows, this many to a device
   * chunk.
   */
  private static final int MIXED_WINDOWS = 8;

  private static final int COPY_BYTES = 1 << 20;

  private final NumericCollectives numeric;
  private final RankResources resources;
  private @Nullable SharedGpuReduce reducer;
  private @Nullable GpuGroups allOnDevice;

  SharedGpuCollectives(NumericCollectives numeric, RankResources resources) {
    this.numeric = numeric;
    this.resources = resources;
  }

  /**
   * Each group reduces to its leader, the leaders run an allreduce, and each copies the result to
   * its group.
   */
  boolean allReduce(CollectiveCall call, Elements data, ReduceOp op, Placement placement)
      throws IOException {
    if (!numeric.planner().choosesByCost()) {
      return false;
    }
    GpuGroups gpuGroups = placement == Placement.DEVICE ? allOnDevice() : mixed(call, data);
    if (gpuGroups == null || gpuGroups.leaders().size() == size()) {
      return false;
    }
    long most = resources.tuning().deviceChunkBytes();
    NumericCollectives.inWindows(
        data,
        placement == Placement.DEVICE ? most : most / MIXED_WINDOWS,
        window -> {
          if (!allReduceWindow(call, gpuGroups, window, op)) {
            numeric.allReduceByMessages(call, window, op, placement);
          }
        });
    return true;
  }

  /** Every rank must have device memory. */
  boolean reduce(CollectiveCall call, Elements data, ReduceOp op, int root) throws IOException {
    return isOneGpuGroup()
        && reducer().reduce(call, allOnDevice().mine(), data, op, divisorOf(op), root);
  }

  /** Every rank must have device memory. */
  boolean reduceScatter(
      CollectiveCall call, Elements all, Elements mine, BlockLayout blocks, ReduceOp op)
      throws IOException {
    return isOneGpuGroup()
        && reducer()
            .reduceScatter(call, allOnDevice().mine(), all, mine, blocks, op, divisorOf(op));
  }

  @Override
  public void close() {
    if (reducer != null) {
      reducer.close();
    }
  }

  private boolean allReduceWindow(
      CollectiveCall call, GpuGroups gpuGroups, Elements window, ReduceOp op) throws IOException {
    if (window.buffer() != null || gpuGroups.mine().size() == 1) {
      return allReduceInGroups(call, gpuGroups, window, op);
    }
    try (PooledBuffer shared = resources.poolOf(MemoryKind.HOST).allocate(window.bytes())) {
      Elements copy = Elements.ofBuffer(shared, window.type());
      copyInParts(window, copy);
      boolean done = allReduceInGroups(call, gpuGroups, copy, op);
      if (done) {
        copyInParts(copy, window);
      }
      return done;
    }
  }

  /**
   * Copies on several cores. One core reaches only a fraction of the bus's speed, and the other
   * ranks' cores are idle.
   */
  private static void copyInParts(Elements from, Elements to) {
    long step = COPY_BYTES / from.type().bytes();
    LongStream.range(0, (from.count() + step - 1) / step)
        .parallel()
        .forEach(
            part -> {
              long count = Math.min(step, from.count() - part * step);
              to.part(part * step, count).copyFrom(from.part(part * step, count));
            });
  }

  private boolean allReduceInGroups(
      CollectiveCall call, GpuGroups gpuGroups, Elements data, ReduceOp op) throws IOException {
    if (gpuGroups.leaders().size() == 1) {
      return reducer().reduce(call, gpuGroups.mine(), data, op, divisorOf(op), -1);
    } else if (!reducer().reduce(call, gpuGroups.mine(), data, op, 1, 0)) {
      return false;
    }
    if (gpuGroups.leader() == numeric.group().rank()) {
      Placement placement = gpuGroups.leadersOnDevice() ? Placement.DEVICE : Placement.MIXED;
      numeric.allReduceAmong(gpuGroups.leaders(), call, data, op, placement);
    }
    if (!reducer().broadcast(call, gpuGroups.mine(), data)) {
      throw new IOException("a rank can no longer reach the memory of those that share its GPU.");
    }
    return true;
  }

  private boolean isOneGpuGroup() {
    return numeric.planner().choosesByCost() && allOnDevice().leaders().size() == 1;
  }

  private GpuGroups allOnDevice() {
    if (allOnDevice == null) {
      allOnDevice = GpuGroups.of(numeric.group().topology(), numeric.group().rank(), rank -> true);
    }
    return allOnDevice;
  }

  /**
   * Forms the groups of a call in which only some ranks have device memory. Returns null if no two
   * ranks could share a kernel.
   */
  private @Nullable GpuGroups mixed(CollectiveCall call, Elements data) throws IOException {
    Topology topology = numeric.group().topology();
    if (IntStream.of(topology.domains()).distinct().count() == size()) {
      return null;
    }
    int rank = numeric.group().rank();
    byte[] onDevice = new byte[size()];
    onDevice[rank] = (byte) (data.onDevice() ? 1 : 0);
    numeric.allReduce(call, Elements.ofArray(onDevice, DataType.BYTE, size()), ReduceOp.OR);
    return GpuGroups.of(topology, rank, other -> onDevice[other] == 1);
  }

  private int divisorOf(ReduceOp op) {
    return op == ReduceOp.AVERAGE ? size() : 1;
  }

  private int size() {
    return numeric.group().size();
  }

  private SharedGpuReduce reducer() {
    if (reducer == null) {
      reducer = new SharedGpuReduce(numeric, resources);
    }
    return reducer;
  }
}
