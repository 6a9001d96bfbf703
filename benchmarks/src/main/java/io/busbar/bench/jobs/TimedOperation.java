package io.busbar.bench.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.util.Arrays;
import java.util.Locale;

/**
 * A collective on doubles, as the benchmark times and checks it. A size is that of the whole array,
 * not of one rank's block.
 */
enum TimedOperation {
  ALLREDUCE,
  BROADCAST,
  REDUCE,
  ALLGATHER,
  REDUCESCATTER,
  ALLTOALL;

  private static final int PERIOD = 1000;

  static int calls(long bytes, int ranks, boolean tcp) {
    int most = ranks > Runtime.getRuntime().availableProcessors() || tcp ? 2000 : 20_000;
    return (int) Math.max(2, Math.min(most, (1L << 30) / ranks / bytes));
  }

  /** Returns the factor from bytes over time to bus bandwidth, as nccl-tests defines it. */
  double busFactor(int ranks) {
    return switch (this) {
      case ALLREDUCE -> 2.0 * (ranks - 1) / ranks;
      case BROADCAST, REDUCE -> 1;
      case ALLGATHER, REDUCESCATTER, ALLTOALL -> (ranks - 1.0) / ranks;
    };
  }

  /** Checks the result of one call, and then returns the slowest rank's microseconds for a call. */
  double micros(Communicator comm, long bytes, boolean inBuffers, int calls) {
    int count = (int) (bytes / Double.BYTES);
    double[] all = new double[count];
    Arrays.setAll(all, i -> comm.rank() + i % PERIOD);
    double[] other = compareTo(ALLGATHER) < 0 ? new double[0] : all.clone();
    try (Buffer first = comm.allocate(MemoryKind.HOST, inBuffers ? bytes : 0);
        Buffer second = comm.allocate(MemoryKind.HOST, inBuffers ? 8L * other.length : 0)) {
      Runnable call =
          inBuffers
              ? callOn(comm, Data.of(first, DataType.DOUBLE), Data.of(second, DataType.DOUBLE))
              : callOn(comm, Data.of(all), Data.of(other));
      if (inBuffers) {
        first.write(0, all);
        second.write(0, other);
      }
      call.run();
      if (inBuffers) {
        first.read(0, all);
        second.read(0, other);
      }
      check(comm.rank(), comm.size(), all, other);
      repeat(call, calls / 4);
      comm.barrier();
      long start = System.nanoTime();
      repeat(call, calls);
      double[] micros = {(System.nanoTime() - start) / 1e3 / calls};
      comm.allReduce(micros, ReduceOp.MAX);
      return micros[0];
    }
  }

  private static void repeat(Runnable call, int times) {
    for (int i = 0; i < times; i++) {
      call.run();
    }
  }

  private Runnable callOn(Communicator comm, Data all, Data other) {
    long block = all.count() / comm.size();
    Data blocks = all.slice(0, block * comm.size());
    return switch (this) {
      case ALLREDUCE -> () -> comm.allReduce(all, ReduceOp.SUM);
      case BROADCAST -> () -> comm.broadcast(all, 0);
      case REDUCE -> () -> comm.reduce(all, ReduceOp.SUM, 0);
      case ALLGATHER -> () -> comm.allGather(other.slice(0, block), blocks);
      case REDUCESCATTER -> () -> comm.reduceScatter(blocks, other.slice(0, block), ReduceOp.SUM);
      case ALLTOALL -> () -> comm.allToAll(blocks, other.slice(0, blocks.count()));
    };
  }

  private void check(int rank, int size, double[] all, double[] other) {
    int block = all.length / size;
    int count = this == REDUCESCATTER ? block : other.length > 0 ? block * size : all.length;
    double[] result = this == REDUCESCATTER || this == ALLTOALL ? other : all;
    int ranks = size * (size - 1) / 2;
    for (int i = 0; i < count; i++) {
      int expected =
          switch (this) {
            case ALLREDUCE -> ranks + size * (i % PERIOD);
            case BROADCAST -> i % PERIOD;
            case REDUCE -> rank == 0 ? ranks + size * (i % PERIOD) : rank + i % PERIOD;
            case ALLGATHER -> i / block + i % block % PERIOD;
            case REDUCESCATTER -> ranks + size * ((rank * block + i) % PERIOD);
            case ALLTOALL -> i / block + (rank * block + i % block) % PERIOD;
          };
      if (result[i] != expected) {
        throw new IllegalStateException(
            this + " gave " + result[i] + " for element " + i + " on rank " + rank + ".");
      }
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
