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
 * The reductions that go by {@link GpuGroups}, where ranks share a GPU. Each returns false on all
 * ranks, and has changed nothing, if it must go by messages instead. Not thread-safe.
 */
final class SharedGpuCollectives implements AutoCloseable {
  /** An array is copied to memory that can be leased, this part of a device's chunk at a time. */
  private static final int MIXED_WINDOWS = 8;

  private static final int COPY_BYTES = 1 << 20;

  private final NumericCollectives numeric;
  private final RankResources resources;
  private @Nullable SharedGpuReduce work;
  private @Nullable GpuGroups allOnDevice;

  SharedGpuCollectives(NumericCollectives numeric, RankResources resources) {
    this.numeric = numeric;
    this.resources = resources;
  }

  /** Each team combines, then the leaders do, and each hands the result to its team. */
  boolean allReduce(CollectiveCall call, Elements data, ReduceOp op, Placement placement)
      throws IOException {
    if (!numeric.planner().goesByCosts()) {
      return false;
    }
    GpuGroups teams = placement == Placement.DEVICE ? allOnDevice() : mixed(call, data);
    if (teams == null || teams.leaders().size() == size()) {
      return false;
    }
    long most = resources.tuning().deviceChunkBytes();
    NumericCollectives.inWindows(
        data,
        placement == Placement.DEVICE ? most : most / MIXED_WINDOWS,
        window -> {
          if (!copiedIfNeeded(call, teams, window, op)) {
            numeric.allReduceByMessages(call, window, op, placement);
          }
        });
    return true;
  }

  /** Every rank must have device memory. */
  boolean reduce(CollectiveCall call, Elements data, ReduceOp op, int root) throws IOException {
    return isOneTeam() && work().reduce(call, allOnDevice().mine(), data, op, divisorOf(op), root);
  }

  /** Every rank must have device memory. */
  boolean reduceScatter(
      CollectiveCall call, Elements all, Elements mine, BlockLayout blocks, ReduceOp op)
      throws IOException {
    return isOneTeam()
        && work().reduceScatter(call, allOnDevice().mine(), all, mine, blocks, op, divisorOf(op));
  }

  @Override
  public void close() {
    if (work != null) {
      work.close();
    }
  }

  private boolean copiedIfNeeded(CollectiveCall call, GpuGroups teams, Elements window, ReduceOp op)
      throws IOException {
    if (window.buffer() != null || teams.mine().size() == 1) {
      return inTeams(call, teams, window, op);
    }
    try (PooledBuffer shared = resources.poolOf(MemoryKind.HOST).allocate(window.bytes())) {
      Elements copy = Elements.ofBuffer(shared, window.type());
      copyInParts(window, copy);
      boolean done = inTeams(call, teams, copy, op);
      if (done) {
        copyInParts(copy, window);
      }
      return done;
    }
  }

  /** One core copies at a fraction of the bus's speed, while those of the team's ranks are idle. */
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

  private boolean inTeams(CollectiveCall call, GpuGroups teams, Elements data, ReduceOp op)
      throws IOException {
    if (teams.leaders().size() == 1) {
      return work().reduce(call, teams.mine(), data, op, divisorOf(op), -1);
    } else if (!work().reduce(call, teams.mine(), data, op, 1, 0)) {
      return false;
    }
    if (teams.leader() == numeric.group().rank()) {
      Placement placement = teams.leadersOnDevice() ? Placement.DEVICE : Placement.MIXED;
      numeric.allReduceAmong(teams.leaders(), call, data, op, placement);
    }
    if (!work().spread(call, teams.mine(), data)) {
      throw new IOException("a rank can no longer reach the memory of those that share its GPU.");
    }
    return true;
  }

  private boolean isOneTeam() {
    return numeric.planner().goesByCosts() && allOnDevice().leaders().size() == 1;
  }

  private GpuGroups allOnDevice() {
    if (allOnDevice == null) {
      allOnDevice = GpuGroups.of(numeric.group().topology(), numeric.group().rank(), rank -> true);
    }
    return allOnDevice;
  }

  /** Asks every rank where its numbers are, unless no two could be a team. */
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

  private SharedGpuReduce work() {
    if (work == null) {
      work = new SharedGpuReduce(numeric, resources);
    }
    return work;
  }
}
